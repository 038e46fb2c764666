#include "report/text_table.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::impl {
namespace {

std::size_t characters_in(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

TextTable::TextTable(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    aligns_left_.push_back(heading.starts_with('<'));
    if (aligns_left_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void TextTable::add(std::vector<std::string> cells) {
  cells.resize(aligns_left_.size());
  for (std::string& cell : cells) cell = printable(cell);
  lines_.push_back(std::move(cells));
}

std::string TextTable::text(std::string_view margin) const {
  std::vector<std::size_t> widths(aligns_left_.size());
  for (const auto& cells : lines_) {
    for (std::size_t i = 0; i < cells.size(); ++i)
      widths[i] = std::max(widths[i], characters_in(cells[i]));
  }
  std::string text;
  for (const auto& cells : lines_) {
    std::string line(margin);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - characters_in(cells[i]), ' ');
      line += (aligns_left_[i] ? cells[i] + padding : padding + cells[i]) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string more_line(std::size_t all, std::size_t shown, std::string_view what) {
  return all > shown ? fmt::format("   ... and {} more {}\n", all - shown, what) : "";
}

std::string duration_text(std::uint64_t ns) {
  if (ns < 1000) return fmt::format("{} ns", ns);
  auto amount = static_cast<double>(ns) / 1000;
  const char* unit = "us";
  for (const char* larger : {"ms", "s"}) {
    if (amount < 999.5) break;
    amount /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f} {}", amount, (amount < 99.95 ? 1 : 0) + (amount < 9.995 ? 1 : 0),
                     unit);
}

std::string percent_text(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return "-";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (part > 0 && percent < 0.05) return "<0.1%";
  return part < whole && percent >= 99.95 ? ">99.9%" : fmt::format("{:.1f}%", percent);
}

}  // namespace forge_stat::impl
