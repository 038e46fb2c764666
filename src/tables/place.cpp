#include "tables/place.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"

namespace forge_stat::tables {

std::string Place::to_string() const {
  const auto text = read_file(file);
  if (!text) return fmt::format("{}, at byte {}", printable(file), offset);
  const std::string_view before = std::string_view(*text).substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}:{}", printable(file), std::ranges::count(before, '\n') + 1,
                     before.size() - line_start + 1);
}

Error damaged(const Place& place, std::string_view problem) {
  return Error(fmt::format("{}: the table is damaged: {}", place.to_string(), problem));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 64;
  return quote(text.size() <= kLongest ? text : fmt::format("{}...", text.substr(0, kLongest)));
}

}  // namespace forge_stat::tables
