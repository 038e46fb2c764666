#include "base/error.hpp"

#include <cstring>

#include "base/format.hpp"

namespace forge_stat::inline base {

std::string errno_text(int code) {
  const char* text = strerrordesc_np(code);
  return text != nullptr ? text : fmt::format("error {}", code);
}

std::string errno_name(int code) {
  const char* name = strerrorname_np(code);
  return name != nullptr ? name : fmt::format("errno {}", code);
}

Error system_error(std::string_view operation, int code, std::string_view remedy) {
  return Error(
      fmt::format("{}: {}{}{}", operation, errno_text(code), remedy.empty() ? "" : "\n  ", remedy),
      code);
}

}  // namespace forge_stat::inline base
