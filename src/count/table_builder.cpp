#include "count/table_builder.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "result/codes.hpp"

#include <algorithm>

namespace forge_stat::count {
namespace {

constexpr const char* kPassNotRun = "the runs stopped before its pass was complete";

std::string levels_of(std::span<const events::Encoding> encodings) {
  if (encodings.empty()) return "";
  const perf_event_attr& attr = encodings.front().attr;
  return fmt::format("{}{}{}{}", attr.exclude_user ? "" : "u", attr.exclude_kernel ? "" : "k",
                     attr.exclude_idle ? "I" : "", attr.exclude_host ? "G" : "");
}

// A PMU that misses every instruction has not counted its other events either.
void distrust_zeros_of_a_dead_pmu(Table& table, const Plan& plan) {
  if (std::ranges::count(table.rows, kPmuCountsNothing, &Row::reason) == 0) return;
  for (Row& row : table.rows) {
    const std::vector<events::Encoding>& encodings = plan.events[row.event].event.encodings;
    if (!row.count.counted() || row.count.raw != 0 || row.count.running_ns == 0 ||
        encodings.empty() || !events::is_core_pmu(encodings.front().kind))
      continue;
    row.count.status = Status::not_counted;
    row.reason = kPmuCountsNothing;
  }
}

std::string pmus_of(std::span<const events::Encoding> encodings) {
  std::vector<std::string> names;
  for (const events::Encoding& encoding : encodings) names.push_back(encoding.pmu);
  return join(names, ",");
}

std::size_t locations_among(std::span<const EventInstance> instances) {
  std::size_t locations = 0;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    if (i == 0 || instances[i].location != instances[i - 1].location) ++locations;
  }
  return locations;
}

}  // namespace

TableBuilder::TableBuilder(const Meter& meter, const RowOptions& options, const Roots& roots)
    : meter_(meter), scale_(options.scale) {
  const std::size_t events = meter.plan().events.size();
  // The rows of a command's tasks and regions are made apart from those of the whole.
  const bool only_whole = meter.target().per_task || options.aggregation == Aggregation::region;
  const Aggregation by = only_whole ? Aggregation::all : options.aggregation;
  const auto aggregates = aggregates_of(meter.counters().locations, by, options.cache_level, roots);
  // As in perf: CPUs and threads are listed under each event, but events under each larger
  // aggregate.
  if (options.aggregation == Aggregation::cpu || options.aggregation == Aggregation::thread) {
    std::vector<AggregateMembers> cores;
    for (std::size_t event = 0; event < events; ++event) {
      const bool per_core =
          options.aggregation == Aggregation::cpu && meter.plan().events[event].event.per_core;
      if (per_core && cores.empty())
        cores = cores_among_cpus(meter.counters().locations, options.percore_show_thread, roots);
      for (const AggregateMembers& aggregate : per_core ? cores : aggregates)
        add_rows(event, aggregate, options);
    }
    return;
  }
  for (const AggregateMembers& aggregate : aggregates) {
    for (std::size_t event = 0; event < events; ++event) add_rows(event, aggregate, options);
  }
}

void TableBuilder::add_rows(std::size_t event, const AggregateMembers& aggregate,
                            const RowOptions& options) {
  const Plan& plan = meter_.plan();
  const attach::PlannedEvent& planned = plan.events[event];
  const std::string& failure = meter_.counters().failures[event];
  const std::span<const events::Encoding> encodings = planned.event.encodings;
  const bool by_pmu = (!options.merge_pmus || planned.event.differs_by_pmu) && encodings.size() > 1;

  for (std::size_t i = 0; i < (by_pmu ? encodings.size() : 1); ++i) {
    RowSum row_sum =
        RowSum::of(meter_, event, aggregate.locations, by_pmu ? std::optional(i) : std::nullopt);
    // An uncore PMU, or that of one type of core, does not exist on the other CPUs.
    if (row_sum.source == attach::Source::kernel && row_sum.instances.empty()) continue;
    const auto shown = by_pmu ? encodings.subspan(i, 1) : encodings;
    const bool some_cores = !shown.empty() && shown.front().kind == events::PmuKind::hybrid_core &&
                            (meter_.target().counts_cpus()
                                 ? locations_among(row_sum.instances) < aggregate.locations.size()
                                 : shown.size() < plan.core_types);
    Row row{.event = event,
            .key = {planned.event.name, by_pmu ? encodings[i].pmu : "", planned.event.tool},
            .unit = planned.event.unit,
            .scale = planned.event.scale,
            .role = planned.event.role,
            .whole_machine = !shown.empty() && shown.front().kind == events::PmuKind::uncore,
            .is_level = planned.event.snapshot || planned.event.tool == Tool::max_rss,
            .cgroup = planned.event.cgroup,
            .filter = planned.event.filter,
            .aggregate = {aggregate.id,
                          row_sum.instances.empty() ? aggregate.locations.size()
                                                    : locations_among(row_sum.instances),
                          aggregate.thread, aggregate.whole_core},
            .levels = levels_of(shown),
            .core_type = some_cores ? pmus_of(shown) : "",
            .some_cores_only = row_sum.some_cores_only,
            .pass = planned.pass,
            .reason = failure.empty() ? planned.reason : failure};
    if (row_sum.source == attach::Source::kernel) {
      row.kernel_group = plan.first_group + row_sum.instances.front().group;
      row.takes_turns = plan.groups[row_sum.instances.front().group].takes_turns;
      row.per_core = planned.event.per_core && options.aggregation == Aggregation::cpu;
    }
    const bool at_exit =
        meter_.target().inherit && row_sum.source != attach::Source::none &&
        (row_sum.source == attach::Source::rusage || row_sum.tool == Tool::max_rss);
    rows_.push_back({std::move(row), std::move(row_sum), at_exit});
  }
}

Table TableBuilder::fill(const Snapshot& before, const Snapshot& after) const {
  Table table{.elapsed_ns = after.window_ns - before.window_ns};
  table.rows.reserve(rows_.size());
  for (const PendingRow& pending : rows_) {
    Row& row = table.rows.emplace_back(pending.row);
    row.count = meter_.plan().events[row.event].in_other_pass
                    ? EventCount{.status = Status::not_counted, .reason = kPassNotRun}
                    : pending.row_sum.count(before, after);
    if (row.count.status == Status::not_counted) row.reason = row.count.reason;
    if (!scale_ && row.count.counted()) row.count.value = row.count.raw;
  }
  distrust_zeros_of_a_dead_pmu(table, meter_.plan());
  return table;
}

Diagnostics TableBuilder::diagnostics() const {
  Diagnostics found;
  for (const PendingRow& pending : rows_) {
    if (pending.row_sum.is_snapshot && pending.row_sum.instances.size() > 1)
      add_for_name(found, kLevelAveraged({}), pending.row.key.label());
  }
  return found;
}

std::vector<const RowSum*> TableBuilder::row_sums() const {
  std::vector<const RowSum*> sums;
  for (const PendingRow& pending : rows_) sums.push_back(&pending.row_sum);
  return sums;
}

Table TableBuilder::total(const Snapshot& end) const { return fill(meter_.blank_snapshot(), end); }

Table TableBuilder::interval(const Snapshot& before, const Snapshot& after) const {
  Table table = fill(before, after);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (!rows_[i].known_only_at_exit) continue;
    table.rows[i].count = {.status = Status::not_supported};
    table.rows[i].reason = "its source gives it for a whole run (see --summary), not an interval";
  }
  return table;
}

}  // namespace forge_stat::count
