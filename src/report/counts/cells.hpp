#pragma once

#include <cstdint>
#include <string>
#include <vector>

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

// As in perf, a vendor's metric has its unit before its name: "%  tma_retiring". The type of core
// follows unless the metric stands on a row, which names it already.
std::string metric_name_cell(const Metric& metric, bool with_core_type);
// " (approx)" and " (impossible)", where they apply.
std::string marks_cell(const Metric& metric);
// The two together, for CSV and JSON.
std::string metric_unit_cell(const Metric& metric);

// The metrics that are printed with a row. Those of a top-down tree are left out if it is drawn.
std::vector<const Metric*> listed_metrics(const Table& table, const Row& row,
                                          bool tree_is_drawn = false);

// What the aggregates of an aggregation are called, and whether they come with a number of CPUs.
std::string_view aggregate_noun(Aggregation aggregation);
bool has_cpus_column(Aggregation aggregation);
// Whether their ids are text that someone else chose, such as the names of threads.
bool has_free_id(Aggregation aggregation);
std::optional<Aggregation> aggregation_named(std::string_view noun);

// Of a row that has `ranks`, in the unit of value_cell(). What does not exist is empty.
struct SpreadCells {
  std::string min;
  std::string mean;
  std::string max;
  std::string max_rank;
  std::string imbalance;  // In percent.
};
SpreadCells spread_cells(const Row& row, int decimals);

std::string punctuate(std::string number, const Punctuation& punctuation);

}  // namespace forge_stat::report
