#pragma once

#include <optional>
#include <span>
#include <vector>

#include "metrics/expression.hpp"
#include "result/table.hpp"

namespace forge_stat::metrics {

// An expression, and the rows that feed it.
struct BoundExpression {
  struct Input {
    std::vector<std::size_t> events;  // The Row::event values that add up to it. A glob has many.
    double divisor = 1;               // From the rows' unit to the formula's.
    bool on_cores = false;
  };

  Expression expression;
  std::vector<Input> inputs;  // One for each operand.
};

struct BoundMetric {
  Metric blank;  // All that is known of it before anything is counted.
  double factor = 1;
  std::size_t anchor = 0;  // The event on whose row it is printed.
  BoundExpression value;
  std::optional<BoundExpression> threshold;
  std::optional<double> limit;  // Or else its threshold is this, with its parent over its own.

  // For the copy of its events that is `offset` rows further on.
  [[nodiscard]] BoundMetric moved_by(std::size_t offset) const;
};

// Evaluates each metric in each aggregate.
void add_metrics(Table& table, std::span<const BoundMetric> metrics);

// Diagnostics on the metrics that were asked for and have no value, and on doubtful ones.
Diagnostics diagnose_metrics(const Table& table);

}  // namespace forge_stat::metrics
