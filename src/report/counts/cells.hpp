#pragma once

#include <cstdint>
#include <string>

#include "report/counts/report.hpp"

namespace forge_stat::report {

// The pieces that the three formats share.

// The value, or why there is none. `decimals` is for clocks and scaled units.
std::string value_cell(const Row& row, int decimals);
std::string_view unit_cell(const Row& row);

// Never "100.00" unless the counter ran throughout.
std::string running_percent_cell(const EventCount& count);

// "1.000000001".
std::string seconds_cell(std::uint64_t ns);

// The unit, marked if the metric is approximate.
std::string metric_unit_cell(const Metric& metric);

// What the aggregates of an aggregation are called, and whether they come with a number of CPUs.
std::string_view aggregate_noun(Aggregation aggregation);
bool has_cpus_column(Aggregation aggregation);

std::string punctuate(std::string number, const Punctuation& punctuation);

}  // namespace forge_stat::report
