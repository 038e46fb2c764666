#include "report/counts/metric_grid.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "base/format.hpp"
#include "report/counts/cells.hpp"

namespace forge_stat::report {

MetricGrid::MetricGrid(const Table& table) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> line_of;
  std::map<std::pair<std::size_t, std::string_view>, int> uses;
  std::vector<Metric> columns;
  for (const Row& row : table.rows) {
    const auto [entry, added] = line_of.try_emplace({row.aggregate.id, row.cgroup}, lines.size());
    if (added) lines.push_back({&row});
    for (const Metric& metric : table.metrics_of(row)) {
      const int use = ++uses[{entry->second, metric.label()}];
      const std::string name =
          use == 1 ? metric.label() : fmt::format("{} {}", metric.label(), use);
      const std::size_t column = std::ranges::find(columns, name, &Metric::unit) - columns.begin();
      if (column == columns.size()) columns.push_back({.unit = name});
      columns[column].approximate = columns[column].approximate || metric.approximate;
      std::vector<const Metric*>& cells = lines[entry->second].cells;
      cells.resize(columns.size());
      if (metric.value) cells[column] = &metric;
    }
  }
  for (const Metric& column : columns) headings.push_back(metric_unit_cell(column));
  for (Line& line : lines) line.cells.resize(columns.size());
}

}  // namespace forge_stat::report
