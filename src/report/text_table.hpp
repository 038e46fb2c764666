#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::report {

// The values are the terminal's escape codes.
enum class Colour : std::uint8_t { none = 0, red = 31, green = 32, yellow = 33 };

// Columns as wide as their contents. A heading that starts with '<' makes its column align left.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string> headings);

  // Cells are made printable here.
  void add(std::vector<std::string> cells, Colour colour = Colour::none);

  [[nodiscard]] bool empty() const { return lines_.size() == 1; }
  [[nodiscard]] std::size_t width() const;  // Without the margin.
  [[nodiscard]] std::string text(std::string_view margin = "   ") const;

 private:
  std::vector<bool> aligns_left_;
  std::vector<std::size_t> widths_;
  std::vector<Colour> colours_;
  std::vector<std::vector<std::string>> lines_;
};

template <typename Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

// What goes under a table that shows only the first of `all`, if it does.
std::string more_line(std::size_t all, std::size_t shown, std::string_view what);

// "12.3 ms": three significant digits, in the unit that suits. "-" for nothing.
std::string duration_text(std::optional<std::uint64_t> ns);

// "12.3%", but never "0.0%" or "100.0%" unless it is exactly that. "-" for a share of nothing.
std::string percent_text(std::uint64_t part, std::uint64_t whole);

}  // namespace forge_stat::report
