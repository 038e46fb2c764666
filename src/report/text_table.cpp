#include "report/text_table.hpp"

#include <algorithm>
#include <numeric>

#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::report {
namespace {

std::size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

TextTable::TextTable(std::vector<std::string> headings) : widths_(headings.size()) {
  for (std::string& heading : headings) {
    aligns_left_.push_back(heading.starts_with('<'));
    if (aligns_left_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void TextTable::add(std::vector<std::string> cells, Colour colour) {
  cells.resize(widths_.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    widths_[i] = std::max(widths_[i], characters_in(cells[i]));
  }
  lines_.push_back(std::move(cells));
  colours_.push_back(colour);
}

std::size_t TextTable::width() const {
  return std::accumulate(widths_.begin(), widths_.end(), 2 * (widths_.size() - 1));
}

std::string TextTable::text(std::string_view margin) const {
  std::string text;
  for (std::size_t row = 0; row < lines_.size(); ++row) {
    std::string line(margin);
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      const std::string& cell = lines_[row][i];
      const std::string padding(widths_[i] - characters_in(cell), ' ');
      line += (aligns_left_[i] ? cell + padding : padding + cell) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    const auto colour = static_cast<int>(colours_[row]);
    text += (colour != 0 ? fmt::format("\033[{}m{}\033[0m", colour, line) : line) + '\n';
  }
  return text;
}

std::string more_line(std::size_t all, std::size_t shown, std::string_view what) {
  return all > shown ? fmt::format("   ... and {} more {}\n", all - shown, what) : "";
}

std::string duration_text(std::optional<std::uint64_t> ns) {
  if (!ns) return "-";
  if (*ns < 1000) return fmt::format("{} ns", *ns);
  auto amount = static_cast<double>(*ns) / 1000;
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

}  // namespace forge_stat::report
