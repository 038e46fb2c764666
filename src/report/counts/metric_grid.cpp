#include "report/counts/metric_grid.hpp"

#include <map>
#include <string_view>

#include "base/format.hpp"
#include "report/counts/cells.hpp"

namespace forge_stat::report {

MetricGrid::MetricGrid(const Table& table) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> line_of;
  std::map<std::pair<std::size_t, std::string>, int> uses;
  std::map<std::string, std::size_t> column_of;
  std::vector<Metric> columns;
  for (const Row& row : table.rows) {
    const auto [entry, added] = line_of.try_emplace({row.aggregate.id, row.cgroup}, lines.size());
    if (added) lines.push_back({&row});
    for (const Metric* metric : listed_metrics(table, row)) {
      std::string name = metric_name_cell(*metric, true);
      if (const int use = ++uses[{entry->second, name}]; use > 1) name += fmt::format(" {}", use);
      const std::size_t column = column_of.try_emplace(name, columns.size()).first->second;
      if (column == columns.size()) columns.push_back({.unit = name});
      if (metric->approximate) columns[column].approximate = true;
      if (metric->impossible != nullptr) columns[column].impossible = metric->impossible;
      std::vector<const Metric*>& cells = lines[entry->second].cells;
      cells.resize(columns.size());
      if (metric->value) cells[column] = metric;
    }
  }
  for (const Metric& column : columns) headings.push_back(metric_unit_cell(column));
  for (Line& line : lines) line.cells.resize(columns.size());
}

}  // namespace forge_stat::report
