#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.hpp"

namespace forge_stat {

// Whether a message has three lines, the last with a caret under the second or just past its end.
inline bool has_caret_in_range(std::string_view message) {
  const auto lines = split(message, '\n');
  if (lines.size() != 3) return false;
  const std::size_t caret = lines[2].find_first_not_of(' ');
  const std::size_t columns =
      std::count_if(lines[1].begin(), lines[1].end(), [](char c) { return (c & 0xc0) != 0x80; });
  return caret >= 2 && caret <= columns && lines[2][caret] == '^';
}

}  // namespace forge_stat
