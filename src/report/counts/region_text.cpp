#include "report/counts/region_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "report/counts/count_columns.hpp"
#include "report/text_table.hpp"
#include "result/region_rows.hpp"

namespace forge_stat::report {
namespace {

// The largest share that the markers have in one of the line's counts.
std::string marker_share_text(const RegionLine& line) {
  const Row* worst = nullptr;
  const auto share = [](const Row* row) {
    return static_cast<double>(row->count.markers.included) / static_cast<double>(row->count.value);
  };
  for (const Row* row : line.counts) {
    if (!row->count.counted() || row->for_topdown) continue;
    if (row->count.markers.unknown) return "unknown";
    if (row->count.markers.included == 0 || row->count.value == 0) continue;
    if (worst == nullptr || share(row) > share(worst)) worst = row;
  }
  if (worst == nullptr) return "-";
  return percent_text(std::min(worst->count.markers.included, worst->count.value),
                      worst->count.value);
}

}  // namespace

std::string region_text(const Table& table, const Layout& layout) {
  const std::vector<RegionLine> lines = region_tree(table);
  if (lines.empty()) return "";
  std::vector<const Row*> events;
  for (const RegionLine& line : lines)
    events.insert(events.end(), line.counts.begin(), line.counts.end());
  const CountColumns columns(events, table, layout);
  const bool shows_markers = std::ranges::any_of(
      lines, [](const RegionLine& line) { return marker_share_text(line) != "-"; });

  std::vector<std::string> headings{"<region", "calls"};
  columns.add_headings(headings);
  if (shows_markers) headings.emplace_back("markers");
  TextTable text(headings);
  for (const RegionLine& line : lines) {
    std::vector<std::string> cells{std::string(2 * line.depth, ' ') + line.name};
    if (line.is_region()) {
      cells.push_back(line.calls != nullptr ? columns.count_text(*line.calls) : "-");
      if (line.calls != nullptr && line.calls->count.lacks_calls) cells.back() += " (incomplete)";
      columns.add_cells(line.counts, &table, cells);
      if (shows_markers) cells.push_back(marker_share_text(line));
    }
    cells.resize(headings.size());
    text.add(std::move(cells));
  }
  return fmt::format(" Regions{}:\n\n{}\n",
                     shows_markers ? ", with the markers' largest share of a count" : "",
                     text.text());
}

}  // namespace forge_stat::report
