#pragma once

#include <fnmatch.h>

#include <string>
#include <string_view>

namespace forge_stat::events {

inline bool is_glob(std::string_view text) {
  return text.find_first_of("*?[") != std::string_view::npos;
}

inline bool glob_matches(std::string_view pattern, std::string_view name) {
  return fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), 0) == 0;
}

}  // namespace forge_stat::events
