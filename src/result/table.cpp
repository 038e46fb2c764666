#include "result/table.hpp"

#include <algorithm>
#include <cmath>

#include "result/codes.hpp"
#include "result/region_rows.hpp"

namespace forge_stat::inline result {
namespace {

MeanAndError mean_of_runs(const Row& row) {
  std::vector<long double> values;
  for (const auto& run : row.runs) {
    if (run) values.push_back(*run);
  }
  return mean_and_error(values);
}

// Its first argument is the names of the rows, which is left empty.
std::optional<Diagnostic> diagnose_row(const Row& row) {
  if (row.reason == kNoCallEnded) return std::nullopt;
  if (row.count.status == Status::not_supported) return kNotSupported({}, row.reason);
  if (row.count.status == Status::not_counted) return kNotCounted({}, row.reason);
  if (std::ranges::any_of(row.runs, std::logical_not())) return kMissingRuns({});
  if (row.multiplexed()) return kMultiplexed({});
  if (row.count.is_coarse()) {
    // A small time in a long window is at least known to be small.
    Diagnostic coarse = kCoarseTime({});
    if (row.count.window_too_short) coarse.severity = Severity::warning;
    return coarse;
  }
  return std::nullopt;
}

}  // namespace

std::string_view topdown_name(std::string_view metric) {
  constexpr std::string_view kIntels = "tma_";
  return metric.substr(metric.starts_with(kIntels) ? kIntels.size() : 0);
}

MeanAndError mean_and_error(const std::vector<long double>& values) {
  if (values.empty()) return {};
  const auto size = static_cast<long double>(values.size());
  long double sum = 0;
  for (const long double value : values) sum += value;
  const long double mean = sum / size;
  long double squares = 0;
  for (const long double value : values) squares += (value - mean) * (value - mean);
  if (values.size() == 1) return {mean, 0};
  return {mean, std::sqrt(static_cast<double>(squares / (size - 1) / size))};
}

long double Row::amount() const {
  return (runs.empty() ? count.value : mean_of_runs(*this).mean) * scale;
}

std::optional<long double> Row::amount_in(std::size_t run) const {
  return runs[run] ? std::optional(*runs[run] * scale) : std::nullopt;
}

double Row::noise_percent() const { return stated_noise.value_or(mean_of_runs(*this).percent()); }

std::span<const Metric> Table::metrics_of(const Row& row) const {
  const auto index = static_cast<std::size_t>(&row - rows.data());
  return std::ranges::equal_range(metrics, index, {}, &Metric::row);
}

void Table::add(std::vector<Metric> more) {
  std::vector<std::vector<Metric>> by_row(rows.size());
  for (Metric& metric : metrics) by_row[metric.row].push_back(std::move(metric));
  for (Metric& metric : more) {
    metric.id = rows[metric.row].aggregate.id;
    metric.cgroup = rows[metric.row].cgroup;
    by_row[metric.row].push_back(std::move(metric));
  }
  metrics.clear();
  for (std::vector<Metric>& own : by_row) std::ranges::move(own, std::back_inserter(metrics));
}

Diagnostics diagnose_rows(std::span<const Row> rows) {
  Diagnostics diagnostics;
  for (const Row& row : rows) {
    if (auto found = diagnose_row(row))
      add_for_name(diagnostics, std::move(*found), row.key.label());
  }
  return diagnostics;
}

}  // namespace forge_stat::inline result
