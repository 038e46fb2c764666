#include "compare/series.hpp"

#include <map>

#include "result/task_rows.hpp"

namespace forge_stat::compare {
namespace {

void add_series(const Table& table, Measurements& all) {
  const std::size_t first = all.series.size();
  std::map<std::string_view, bool> regions;  // Whether each lacks calls.
  for (const Row& row : table.rows) {
    if (row.aggregate.is_region) regions[row.aggregate.id] |= row.count.lacks_calls;
    // Which events a tree takes depends on the tables, and only its nodes were asked for.
    if (row.for_topdown) continue;
    // The total says so once for all the names and regions.
    const bool is_part = row.aggregate.is_region || (all.by_name && !row.aggregate.id.empty());
    if (is_part && row.count.status == Status::not_supported) continue;
    Series series{.quantity = {row.key, row.aggregate.id, row.cgroup, false, row.unit, row.pass,
                               row.key.is_sampled_time()},
                  .supported = row.count.status != Status::not_supported,
                  .estimated = row.multiplexed() || row.count.is_coarse(),
                  .coarse = row.count.is_coarse(),
                  .levels = row.levels,
                  .filter = row.filter,
                  .may_be_lone = all.may_be_lone,
                  .stated_noise = row.stated_noise,
                  .hides_names = may_hide_names(row.aggregate)};
    for (std::size_t run = 0; run < row.runs.size(); ++run) {
      series.runs.emplace_back(row.amount_in(run));
    }
    // A saved result may lack the times of its runs.
    all.runs = std::max(all.runs, row.runs.size());
    all.series.push_back(std::move(series));
  }
  for (const Metric& metric : table.metrics) {
    if (metric.name.empty()) continue;
    all.runs = std::max(all.runs, metric.runs.size());
    all.series.push_back({.quantity = {metric.key(), metric.id, metric.cgroup, true, "", 0,
                                       metric.uses_sampled_time},
                          .runs = metric.runs,
                          .estimated = metric.approximate || metric.impossible != nullptr,
                          .formula = metric.formula,
                          .may_be_lone = all.may_be_lone});
  }
  for (Series& series : std::span(all.series).subspan(first)) {
    const auto region = regions.find(series.quantity.id);
    series.quantity.of_region = region != regions.end();
    series.lacks_calls = series.quantity.of_region && region->second;
  }
}

}  // namespace

std::vector<double> Series::values() const {
  std::vector<double> present;
  for (const std::optional<double>& run : runs) {
    if (run) present.push_back(*run);
  }
  return present;
}

Measurements measurements_of(const Result& result) {
  Measurements all{.title = result.title,
                   .runs = result.run_elapsed_ns.size(),
                   .scope = result.scope,
                   .name = result.name,
                   .parameters = result.parameters,
                   .by_name = result.aggregation == Aggregation::comm && is_divided(result.table),
                   .scope_known = result.origin != Origin::perf_text};
  for (const Row& row : result.table.rows) {
    if (row.ranks) all.ranks = std::max(all.ranks, row.ranks->count + row.ranks->absent);
  }
  all.may_be_lone = result.origin != Origin::forge_stat || all.ranks > 0;
  if (all.by_name) add_series(result.total, all);
  add_series(result.table, all);
  return all;
}

}  // namespace forge_stat::compare
