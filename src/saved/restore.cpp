#include <algorithm>
#include <set>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "metrics/derived_columns.hpp"
#include "result/task_rows.hpp"
#include "saved/formulas.hpp"
#include "saved/saved.hpp"

namespace forge_stat::saved {
namespace {

// For a file that does not say, from ids such as "CPU3" and "S0-D0-C1".
Aggregation aggregation_of(const std::vector<Row>& rows) {
  std::set<std::string> shapes;
  for (const Row& row : rows) {
    if (row.aggregate.is_region) return Aggregation::region;
    std::string shape = row.aggregate.id;
    std::erase_if(shape, [](char each) { return each >= '0' && each <= '9'; });
    shapes.insert(std::move(shape));
  }
  shapes.erase("");
  if (shapes.empty()) return Aggregation::all;
  if (shapes.contains("CPU")) return Aggregation::cpu;
  const std::string& shape = *shapes.begin();
  if (shape == "S") return Aggregation::socket;
  if (shape == "N") return Aggregation::node;
  if (shape == "S-D") return Aggregation::die;
  if (shape == "S-D-CLS") return Aggregation::cluster;
  if (shape == "S-D-L-ID") return Aggregation::cache;
  if (shape == "S-C" || shape == "S-D-C" || shape == "S-D-CLS-C") return Aggregation::core;
  return Aggregation::thread;
}

void add_columns(Table& table, const RestoreOptions& options) {
  if (!options.derived_columns || (options.steady_columns && !table.metrics.empty())) return;
  // Table::add() needs a row for each metric.
  const auto first = std::ranges::find(table.metrics, SIZE_MAX, &Metric::row);
  const std::vector<Metric> without_row(first, table.metrics.end());
  table.metrics.erase(first, table.metrics.end());
  without_partial_sums(table, [&] {
    options.steady_columns ? metrics::add_steady_derived_columns(table)
                           : metrics::add_derived_columns(table);
  });
  table.metrics.insert(table.metrics.end(), without_row.begin(), without_row.end());
}

BoundMetrics restore_table(Result& result, const RestoreOptions& options,
                           Diagnostics& diagnostics) {
  Table& table = result.table;
  identify_rows(table);
  BoundMetrics bound = bind_saved_metrics(table);
  Diagnostics found;
  const BoundMetrics added = bind_formulas(table, options.formulas, found);
  for (const metrics::BoundMetric& metric : added)
    std::erase_if(bound, [&](const auto& old) { return old.blank.name == metric.blank.name; });
  bound.insert(bound.end(), added.begin(), added.end());
  compute_metrics(table, bound);
  add_columns(table, options);
  if (is_divided(table)) {
    result.total = total_of(table);
    compute_metrics(result.total, bound);
    add_columns(result.total, options);
  }

  add_unique(found, metrics::diagnose_metrics(table));
  for (Diagnostic& each : found) {
    // A saved diagnostic has only its message.
    if (std::ranges::count(diagnostics, each.message(), &Diagnostic::message) == 0)
      diagnostics.push_back(std::move(each));
  }
  return bound;
}

// An interval has the rows of the total, unless threads came and went.
void restore_interval(Table& interval, const Table& total, const BoundMetrics& bound,
                      const RestoreOptions& options) {
  const auto same = [](const Row& one, const Row& other) {
    return one.key.name == other.key.name && one.cgroup == other.cgroup;
  };
  const bool in_step = std::ranges::equal(interval.rows, total.rows, same);
  for (std::size_t index = 0; index < interval.rows.size(); ++index) {
    Row& row = interval.rows[index];
    const auto whole =
        in_step
            ? total.rows.begin() + static_cast<long>(index)
            : std::ranges::find_if(total.rows, [&](const Row& other) { return same(row, other); });
    row.event = whole != total.rows.end() ? whole->event : SIZE_MAX;
    if (whole == total.rows.end()) continue;
    row.role = whole->role;
    row.levels = whole->levels;
    row.core_type = whole->core_type;
    row.kernel_group = whole->kernel_group;
    row.aggregate.cpus = whole->aggregate.cpus;
  }
  if (std::ranges::none_of(total.rows, &Row::for_topdown)) {
    compute_metrics(interval, bound);
  } else {
    // The counts of a tree are not saved for each interval. Its values are, and need a row.
    BoundMetrics others = bound;
    std::set<std::pair<std::string, std::string>> places;
    for (const Metric& metric : interval.metrics) {
      std::erase_if(others, [&](const auto& each) { return each.blank.label() == metric.name; });
      places.emplace(metric.id, metric.cgroup);
    }
    for (const auto& [id, cgroup] : places) {
      interval.rows.push_back(
          {.event = SIZE_MAX, .cgroup = cgroup, .aggregate = {id, 1}, .for_topdown = true});
    }
    compute_metrics(interval, others);
  }
  add_columns(interval, options);
}

}  // namespace

void restore(Saved& saved, const RestoreOptions& options) {
  Result& result = saved.result;
  if (result.subject.empty()) result.subject = quote(join(result.command, " "));
  if (result.aggregation == Aggregation::all)
    result.aggregation = aggregation_of(result.table.rows);
  for (Result& command : result.commands) restore_table(command, options, result.diagnostics);
  if (!result.commands.empty()) return;
  const BoundMetrics bound = restore_table(result, options, result.diagnostics);
  for (SavedInterval& interval : saved.intervals)
    restore_interval(interval.table, result.table, bound, options);
}

}  // namespace forge_stat::saved
