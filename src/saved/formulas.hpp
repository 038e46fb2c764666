#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "metrics/metrics.hpp"

// Metrics over rows that were read from a file. Nothing here looks at this machine.
namespace forge_stat::saved {

using BoundMetrics = std::vector<metrics::BoundMetric>;

// Gives rows the roles that their names imply. Unless recipes rely on the numbers that they have,
// it also numbers their events.
void identify_rows(Table& table);

// Binds the arguments of -M, which may also name the formulas among the table's metrics. Throws
// Error for a name that no row has.
BoundMetrics bind_formulas(const Table& table, std::span<const std::string> arguments,
                           Diagnostics& diagnostics);

// How to compute the table's own metrics again. Those that cannot be are left out.
BoundMetrics bind_saved_metrics(const Table& table);

// Puts these in the place of the table's metrics of the same names. The others keep their values.
void compute_metrics(Table& table, const BoundMetrics& bound);

// Calls `work` while each sum that lacks some ranks has no value, since its ratio to a sum of other
// ranks would be false.
void without_partial_sums(Table& table, const std::function<void()>& work);

}  // namespace forge_stat::saved
