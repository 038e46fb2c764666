#pragma once

#include <stdexcept>
#include <string>

namespace forge_stat {

/// A failure of a whole operation. What befalls a single event is a Status, never an exception.
/// what() names the operation, the cause and, where there is one, the way out.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int code = 0)
      : std::runtime_error(message), code_(code) {}

  /// The errno behind the failure, or 0 when no system call failed.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

}  // namespace forge_stat
