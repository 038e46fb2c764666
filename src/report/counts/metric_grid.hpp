#pragma once

#include <string>
#include <vector>

#include "result/result.hpp"

namespace forge_stat::report {

// A table's metrics without its counts, for --metric-only: a column for each metric, and a line for
// each aggregate and cgroup. It points into the table.
struct MetricGrid {
  struct Line {
    const Row* first;                  // For its aggregate and cgroup.
    std::vector<const Metric*> cells;  // Null where there is no value.
  };

  std::vector<std::string> headings;  // Distinct, and marked as any cell below is.
  std::vector<Line> lines;

  explicit MetricGrid(const Table& table);
};

}  // namespace forge_stat::report
