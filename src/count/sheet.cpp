#include "count/sheet.hpp"

#include "base/format.hpp"

namespace forge_stat::impl {
namespace {

constexpr const char* kPassNotRun = "the runs stopped before its pass was complete";

std::string levels_of(std::span<const Encoding> encodings) {
  if (encodings.empty()) return "";
  const perf_event_attr& attr = encodings.front().attr;
  return fmt::format("{}{}{}{}", attr.exclude_user ? "" : "u", attr.exclude_kernel ? "" : "k",
                     attr.exclude_idle ? "I" : "", attr.exclude_host ? "G" : "");
}

std::size_t spots_among(std::span<const Part> parts) {
  std::size_t spots = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i == 0 || parts[i].spot != parts[i - 1].spot) ++spots;
  }
  return spots;
}

}  // namespace

Sheet::Sheet(const Meter& meter, const RowOptions& options, const Roots& roots)
    : meter_(meter), scale_(options.scale) {
  const std::size_t events = meter.plan().events.size();
  const auto places =
      places_of(meter.counters().spots, options.aggregation, options.cache_level, roots);
  // As in perf: CPUs and threads are listed under each event, but events under each larger place.
  if (options.aggregation == Aggregation::cpu || options.aggregation == Aggregation::thread) {
    for (std::size_t event = 0; event < events; ++event) {
      for (const SpotsOfPlace& place : places) add_lines(event, place, options);
    }
    return;
  }
  for (const SpotsOfPlace& place : places) {
    for (std::size_t event = 0; event < events; ++event) add_lines(event, place, options);
  }
}

void Sheet::add_lines(std::size_t event, const SpotsOfPlace& place, const RowOptions& options) {
  const Plan& plan = meter_.plan();
  const PlannedEvent& planned = plan.events[event];
  const std::string& failure = meter_.counters().failures[event];
  const std::span<const Encoding> encodings = planned.event.encodings;
  const bool by_pmu = !options.merge_pmus && encodings.size() > 1;

  for (std::size_t i = 0; i < (by_pmu ? encodings.size() : 1); ++i) {
    Tally tally = Tally::of(meter_, event, place.spots, by_pmu ? std::optional(i) : std::nullopt);
    // An uncore PMU, or that of one type of core, does not exist on the other CPUs.
    if (tally.source == Source::kernel && tally.parts.empty()) continue;
    const auto shown = by_pmu ? encodings.subspan(i, 1) : encodings;
    const bool some_cores =
        !shown.empty() && shown.front().kind == PmuKind::hybrid_core &&
        (meter_.target().counts_cpus() ? spots_among(tally.parts) < place.spots.size()
                                       : shown.size() < plan.core_types);
    Row row{.event = event,
            .key = {planned.event.name, by_pmu ? encodings[i].pmu : "", planned.event.tool},
            .unit = planned.event.unit,
            .scale = planned.event.scale,
            .role = planned.event.role,

            .whole_machine = !shown.empty() && shown.front().kind == PmuKind::uncore,
            .cgroup = planned.event.cgroup,
            .filter = planned.event.filter,
            .aggregate = {place.place.id,
                          tally.parts.empty() ? place.spots.size() : spots_among(tally.parts)},
            .levels = levels_of(shown),
            .core_type = some_cores ? shown.front().pmu : "",
            .some_cores_only = tally.some_cores_only,
            .pass = planned.pass,
            .reason = failure.empty() ? planned.reason : failure};
    if (tally.source == Source::kernel) {
      row.kernel_group = plan.first_group + tally.parts.front().group;
    }
    const bool at_exit = meter_.target().inherit && tally.source != Source::none &&
                         (tally.source == Source::rusage || tally.tool == Tool::max_rss);
    lines_.push_back({std::move(row), std::move(tally), at_exit});
  }
}

Table Sheet::fill(const Snapshot& before, const Snapshot& after) const {
  Table table{.elapsed_ns = after.window_ns - before.window_ns};
  table.rows.reserve(lines_.size());
  for (const Line& line : lines_) {
    Row& row = table.rows.emplace_back(line.row);
    row.count = meter_.plan().events[row.event].in_other_pass
                    ? EventCount{.status = Status::not_counted, .reason = kPassNotRun}
                    : line.tally.count(before, after);
    if (row.count.status == Status::not_counted) row.reason = row.count.reason;
    if (!scale_ && row.count.counted()) row.count.value = row.count.raw;
  }
  return table;
}

Table Sheet::total(const Snapshot& end) const { return fill(meter_.blank_snapshot(), end); }

Table Sheet::interval(const Snapshot& before, const Snapshot& after) const {
  Table table = fill(before, after);
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    if (!lines_[i].known_only_at_exit) continue;
    table.rows[i].count = {.status = Status::not_supported};
    table.rows[i].reason = "its source gives it for a whole run (see --summary), not an interval";
  }
  return table;
}

}  // namespace forge_stat::impl
