#include "metrics/metrics.hpp"

#include <map>
#include <string_view>

#include "base/text.hpp"
#include "metrics/derived_columns.hpp"
#include "result/codes.hpp"

namespace forge_stat::metrics {
namespace {

// The rows of each event in each aggregate: several when its PMUs are shown apart.
using RowIndex = std::map<std::pair<std::size_t, std::string_view>, std::vector<Row*>>;

// Enough that a small value is never shown as 0.
int decimals_for(double value, int least) {
  constexpr int kMost = 30;
  return least + decimals_to_reach(value, 0.1, kMost - least);
}

// Empty if the aggregate lacks one of them. Types of core are not mixed where they are shown apart.
std::vector<const Row*> rows_of(std::span<const std::size_t> events, const Row& anchor,
                                const RowIndex& index) {
  std::vector<const Row*> rows;
  for (const std::size_t event : events) {
    const auto found = index.find({event, anchor.aggregate.id});
    if (found == index.end()) return {};
    for (const Row* row : found->second) {
      if (found->second.size() == 1 || anchor.core_type.empty() || row->core_type.empty() ||
          row->core_type == anchor.core_type) {
        rows.push_back(row);
      }
    }
  }
  return rows;
}

// `amount_of` gives a row's value, or nothing.
template <typename AmountOf>
std::optional<double> compute(const Formula& formula,
                              std::span<const std::vector<const Row*>> operands,
                              AmountOf amount_of) {
  std::vector<double> values;
  for (const std::vector<const Row*>& rows : operands) {
    if (rows.empty()) return std::nullopt;
    long double sum = 0;
    for (const Row* row : rows) {
      const std::optional<long double> amount = amount_of(*row);
      if (!amount) return std::nullopt;
      sum += *amount;
    }
    values.push_back(static_cast<double>(sum));
  }
  return formula.evaluate(values);
}

Metric evaluate(const BoundMetric& bound, const Row& anchor, const RowIndex& index) {
  const MetricDefinition& definition = bound.definition;
  std::vector<std::vector<const Row*>> operands;
  bool together = true;
  bool uses_sampled_time = false;
  for (const std::vector<std::size_t>& events : bound.operands) {
    for (const Row* row : operands.emplace_back(rows_of(events, anchor, index))) {
      together = together && scheduled_together(anchor, *row) && !row->count.is_coarse();
      uses_sampled_time = uses_sampled_time || row->key.is_sampled_time();
    }
  }
  Metric metric{.name = definition.name,
                .formula = definition.formula.text(),
                .percent = definition.percent,
                .uses_sampled_time = uses_sampled_time};
  metric.value = compute(definition.formula, operands, [](const Row& row) {
    return row.count.counted() ? std::optional(row.amount()) : std::nullopt;
  });
  for (std::size_t run = 0; run < anchor.runs.size(); ++run) {
    metric.runs.push_back(compute(definition.formula, operands,
                                  [run](const Row& row) { return row.amount_in(run); }));
  }
  metric.approximate = metric.value && !together;
  metric.decimals = decimals_for(metric.value.value_or(0), definition.percent ? 2 : 3);
  return metric;
}

}  // namespace

void add_metrics(Table& table, std::span<const BoundMetric> metrics) {
  if (metrics.empty()) return;
  RowIndex index;
  for (Row& row : table.rows) index[{row.event, row.aggregate.id}].push_back(&row);
  std::vector<Metric> computed;
  for (const BoundMetric& bound : metrics) {
    const std::size_t first = bound.operands.front().front();
    for (auto aggregate = index.lower_bound({first, ""});
         aggregate != index.end() && aggregate->first.first == first; ++aggregate) {
      for (Row* row : aggregate->second) {
        if (row != aggregate->second.front() && row->core_type.empty()) continue;
        computed.emplace_back(evaluate(bound, *row, index)).row = row - table.rows.data();
      }
    }
  }
  table.add(std::move(computed));
}

Diagnostics diagnose_metrics(const Table& table) {
  Diagnostics missing;
  Diagnostics approximate;
  for (const Metric& metric : table.metrics) {
    if (!metric.name.empty() && !metric.value)
      add_for_name(missing, kMetricWithoutValue({}), metric.name);
    if (metric.approximate) add_for_name(approximate, kMetricApproximate({}), metric.label());
  }
  add_unique(missing, approximate);
  return missing;
}

}  // namespace forge_stat::metrics
