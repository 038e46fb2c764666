#pragma once

#include <regex.h>

#include <memory>
#include <optional>
#include <string>

namespace forge_stat::inline base {

// A POSIX extended regular expression. A short pattern can take the C library minutes and gigabytes
// to compile, in more ways than can be listed, so each is tried in a child process first.
class Regex {
 public:
  static constexpr const char* kLimits =
      "it may have no back-reference, and must compile within 0.1 s";

  // Nothing if it is invalid, or past the limits.
  static std::optional<Regex> compile(const std::string& pattern);

  [[nodiscard]] bool matches(const std::string& text) const;

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace forge_stat::inline base
