#pragma once

#include <optional>
#include <span>
#include <string>

#include "metrics/metrics.hpp"

// A recipe is a bound metric as one line of words, with other metrics and the machine's constants
// written out. With it, any machine can compute the metric again from saved counts, without tables.
namespace forge_stat::metrics {

std::string recipe_of(const BoundMetric& metric);

// Nothing if `saved` has no recipe that this release can follow.
std::optional<BoundMetric> follow_recipe(const Metric& saved);

// Gives each of `metrics` its recipe, in the first aggregate that has it.
void attach_recipes(Table& table, std::span<const BoundMetric> metrics);

}  // namespace forge_stat::metrics
