#pragma once

#include <regex.h>

#include <memory>
#include <optional>
#include <string>

namespace forge_stat::inline base {

// A POSIX extended regular expression. The C library copies a subexpression for each repetition,
// so a short pattern can take it minutes. Such patterns are refused.
class Regex {
 public:
  static constexpr const char* kLimits =
      "at most 4096 bytes, 8 levels of brackets and repetitions, 256 bytes added by repeating, and "
      "no "
      "back-references";

  // Nothing if it is invalid, or past the limits.
  static std::optional<Regex> compile(const std::string& pattern);

  [[nodiscard]] bool matches(const std::string& text) const;

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace forge_stat::inline base
