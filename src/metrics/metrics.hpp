#pragma once

#include <span>
#include <vector>

#include "metrics/metric_catalog.hpp"
#include "result/table.hpp"

namespace forge_stat::metrics {

// A metric, and the rows that feed it.
struct BoundMetric {
  MetricDefinition definition;
  // For each event of the formula, the Row::event values that add up to it. A glob has many.
  std::vector<std::vector<std::size_t>> operands;
};

// Evaluates each metric in each aggregate, to be printed beside the formula's first event.
void add_metrics(Table& table, std::span<const BoundMetric> metrics);

// Diagnostics on the metrics that were asked for and have no value, and on approximate ones.
Diagnostics diagnose_metrics(const Table& table);

}  // namespace forge_stat::metrics
