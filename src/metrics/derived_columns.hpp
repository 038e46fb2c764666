#pragma once

#include "result/table.hpp"

namespace forge_stat::metrics {

// Whether two counts saw the same stretches of time, so that their ratio is no estimate.
bool scheduled_together(const Row& a, const Row& b);

// Gives each row that has no metric yet the one that perf shows beside it: CPUs utilized, GHz,
// insn per cycle, a miss rate, or events per second.
void add_derived_columns(Table& table);

// The same for --metric-only, where a column must keep its place and its unit from one interval to
// the next: a metric that cannot be computed is there without a value, and rates name their event.
void add_steady_derived_columns(Table& table);

}  // namespace forge_stat::metrics
