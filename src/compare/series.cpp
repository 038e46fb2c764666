#include "compare/series.hpp"

namespace forge_stat::impl {

std::vector<double> Series::values() const {
  std::vector<double> present;
  for (const std::optional<double>& run : runs) {
    if (run) present.push_back(*run);
  }
  return present;
}

bool Series::sampled_at_ticks() const {
  const std::string bare = quantity.name.substr(0, quantity.name.find(':'));
  return !quantity.metric && (bare == "user_time" || bare == "system_time");
}

Measurements measurements_of(std::string title, const Result& result) {
  Measurements all{std::move(title), result.run_elapsed_ns.size(), {}, result.scope};
  for (const Row& row : result.table.rows) {
    Series series{
        .quantity = {row.key.label(), row.aggregate.id, row.cgroup, false, row.unit, row.pass},
        .supported = row.count.status != Status::not_supported,
        .estimated = row.multiplexed(),
        .levels = row.levels,
        .filter = row.filter};
    for (std::size_t run = 0; run < row.runs.size(); ++run) {
      series.runs.emplace_back(row.amount_in(run));
    }
    all.series.push_back(std::move(series));
  }
  for (const Row& row : result.table.rows) {
    for (const Metric& metric : result.table.metrics_of(row)) {
      if (metric.name.empty()) continue;
      all.series.push_back({.quantity = {metric.label(), row.aggregate.id, row.cgroup, true},
                            .runs = metric.runs,
                            .estimated = metric.approximate,
                            .formula = metric.formula});
    }
  }
  return all;
}

}  // namespace forge_stat::impl
