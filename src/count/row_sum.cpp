#include "count/row_sum.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "attach/attach.hpp"
#include "base/arithmetic.hpp"
#include "kernel/procfs.hpp"

namespace forge_stat::count {
namespace {

constexpr const char* kNeverEnabled = "counting was never enabled";
constexpr const char* kNeverScheduled = "it never got a counter: the PMU was busy throughout";
constexpr const char* kNeverOnItsCores = "it never got a counter on its type of core";
constexpr const char* kDidNotFit = "its pinned or exclusive group did not fit on the PMU";
constexpr const char* kUnreadable = "the kernel would not let it be started, stopped or read";

constexpr const char* kWentOffline =
    "one of its CPUs went offline, which stops counting there for good";
constexpr const char* kRanTwice =
    "the kernel ran it on several types of core at once, so it counted some work twice";

// What one counter did between two readings.
struct Delta {
  std::uint64_t raw = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;
  const char* fault = nullptr;
};

Delta delta_of(const EventInstance& instance, bool is_snapshot, const Snapshot& before,
               const Snapshot& after) {
  const auto delta = [&](std::size_t word) { return after.reading[word] - before.reading[word]; };
  const auto outcome = [&](const Snapshot& snapshot) {
    return static_cast<std::int64_t>(
        snapshot.reading[instance.record + record_layout::kReadResult]);
  };
  if (outcome(after) == -ENODEV) return {.fault = kWentOffline};
  if (outcome(after) < 0 || outcome(before) < 0) return {.fault = kUnreadable};
  Delta result{is_snapshot ? after.reading[instance.value] : delta(instance.value),
               delta(instance.record + record_layout::kEnabled),
               delta(instance.record + record_layout::kRunning)};

  // A pinned group that loses its counter reads as 0 bytes, or with its enabled time stopped.
  const std::uint64_t due = instance.reference == EventInstance::kNoReference
                                ? 0
                                : delta(instance.reference + record_layout::kEnabled);
  const std::uint64_t skew = result.enabled == 0 ? 0 : attach::tolerated_skew(due);
  // The reference clock is read first, so a slow reading shortens the next interval, but never the
  // total.
  const bool lags = result.enabled + skew < due &&
                    after.reading[instance.record + record_layout::kEnabled] <
                        after.reading[instance.reference + record_layout::kEnabled];
  if (outcome(after) == 0 || lags) return {.enabled = due, .fault = kDidNotFit};
  return result;
}

// Takes the instances that make one counter off the front of `instances`.
Delta take_counter(std::span<const EventInstance>& instances, const RowSum& row_sum,
                   const Snapshot& before, const Snapshot& after) {
  const std::size_t location = instances.front().location;
  Delta sum;
  do {
    const Delta instance = delta_of(instances.front(), row_sum.is_snapshot, before, after);
    sum = {sum.raw + instance.raw, std::max(sum.enabled, instance.enabled),
           sum.running + instance.running, sum.fault != nullptr ? sum.fault : instance.fault};
    instances = instances.subspan(1);
  } while ((row_sum.one_per_core_type || row_sum.one_per_cpu) && !instances.empty() &&
           instances.front().location == location);

  const std::uint64_t due = minus_or_zero(after.all_on_before_ns, before.all_on_after_ns);
  if (sum.fault == nullptr && row_sum.on_whole_cpus &&
      sum.enabled + attach::tolerated_skew(due) < due)
    sum.fault = kWentOffline;
  if (row_sum.one_per_core_type && sum.running > sum.enabled + sum.enabled / 2 + kMillisecond)
    sum.fault = kRanTwice;
  // For a cgroup, some kernels give times that are far off. Scaling by them would spoil the count.
  // On the CPUs that a task is not on, its events' enabled times are kept only roughly.
  if (row_sum.always_runs && row_sum.one_per_cpu) sum.enabled = sum.running;
  if (row_sum.always_runs) sum.running = sum.enabled;
  // Stricter than tolerated_skew(), whose millisecond would leave a short multiplexed count
  // unscaled.
  if ((row_sum.one_per_core_type || row_sum.one_per_cpu) &&
      sum.running >= sum.enabled - sum.enabled / 1000) {
    sum.running = sum.enabled;
  }
  return sum;
}

// From the start, since one interval may well be spent in a mode that is not counted.
bool never_counted_anything(const RowSum& row_sum, const Snapshot& now) {
  std::uint64_t running_ns = 0;
  for (const EventInstance& instance : row_sum.instances) {
    if (now.reading[instance.value] != 0) return false;
    running_ns += now.reading[instance.record + record_layout::kRunning];
  }
  return running_ns >= 100 * kMicrosecond;
}

bool must_count_something(const attach::PlannedEvent& planned, const attach::Target& target) {
  if (target.counts_cpus() ||
      (planned.event.role != Role::instructions && planned.event.role != Role::cycles))
    return false;
  const perf_event_attr& attr = planned.event.encodings.front().attr;
  if (attr.exclude_user != 0 || attr.exclude_host != 0) return false;
  // Other tasks, and other windows, may have been in the kernel throughout.
  return attr.exclude_kernel == 0 || target.kind == attach::Target::Kind::calling_thread ||
         (target.kind == attach::Target::Kind::command && target.whole_run);
}

EventCount count_instances(const RowSum& row_sum, const Snapshot& before, const Snapshot& after) {
  EventCount count;
  std::uint64_t observed_ns = 0;  // The enabled time of the counters that ran at all.
  const char* fault = nullptr;
  for (std::span<const EventInstance> instances = row_sum.instances; !instances.empty();) {
    const Delta counter = take_counter(instances, row_sum, before, after);
    if (counter.fault != nullptr) fault = counter.fault;
    count.raw += counter.raw;
    count.enabled_ns += counter.enabled;
    count.running_ns += counter.running;
    if (counter.running == 0) continue;
    observed_ns += counter.enabled;
    count.value += scale_count(counter.raw, counter.enabled, counter.running);
  }
  if (count.enabled_ns > 0 && count.running_ns == 0 && fault == nullptr) {
    fault = row_sum.some_cores_only ? kNeverOnItsCores : kNeverScheduled;
  }
  if (fault == nullptr && row_sum.cannot_be_zero && !row_sum.some_cores_only &&
      never_counted_anything(row_sum, after))
    fault = kPmuCountsNothing;
  if (fault != nullptr) {
    count.status = Status::not_counted;
    count.reason = fault;
    count.value = 0;
  } else if (row_sum.is_snapshot) {
    // Levels, such as temperatures, do not add up.
    count.value = count.raw =
        scale_count(count.raw, 1, std::max<std::size_t>(row_sum.instances.size(), 1));
  } else if (row_sum.some_cores_only || observed_ns == 0) {
    count.value = count.raw;
  } else {
    // A thread that never got a counter is taken to have worked like those that did.
    count.value = scale_count(count.value, count.enabled_ns, observed_ns);
  }
  return count;
}

// Each window can be off by a tick, either way, so the errors add up as the root of their number.
std::uint64_t rounding_of(std::uint64_t windows) {
  const auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(windows)));
  return kernel::ticks_to_ns(std::max<std::uint64_t>(root, 1));
}

EventCount count_tool(const RowSum& row_sum, const Snapshot& before, const Snapshot& after) {
  const std::uint64_t window_ns = after.window_ns - before.window_ns;
  EventCount count{.value = window_ns, .enabled_ns = window_ns, .running_ns = window_ns};
  kernel::Usage sum;
  std::uint64_t resolution_ns = 0;
  const std::uint64_t step_ns = rounding_of(after.windows - before.windows);
  for (const std::size_t at : row_sum.usages) {
    for (const Snapshot* edge : {&before, &after}) {
      if (edge->usage[at]) continue;
      return {.status = Status::not_counted,
              .enabled_ns = window_ns,
              .reason = edge->usage[at].failure().reason};
    }
    const kernel::Usage used = after.usage[at]->since(*before.usage[at]);
    sum += used;
    if (used.rounding != 0 || used.unseen_ns > 0)
      resolution_ns += std::max(step_ns, used.unseen_ns);
  }
  if (row_sum.source == attach::Source::rusage) count.value = sum.switches;
  if (row_sum.tool == Tool::max_rss) count.value = sum.max_rss;
  if (row_sum.tool == Tool::user_time || row_sum.tool == Tool::system_time) {
    count.value = row_sum.tool == Tool::user_time ? sum.user_ns : sum.system_ns;
    count.set_resolution(resolution_ns);
    count.window_too_short = window_ns < EventCount::kFewSteps * step_ns;
  }
  count.raw = count.value;
  return count;
}

}  // namespace

RowSum RowSum::of(const Meter& meter, std::size_t event, std::span<const std::size_t> locations,
                  std::optional<std::size_t> encoding) {
  const Plan& plan = meter.plan();
  const attach::PlannedEvent& planned = plan.events[event];
  RowSum row_sum{
      .source = meter.counters().failures[event].empty() ? planned.source : attach::Source::none,
      .tool = planned.event.tool.value_or(Tool::duration_time),
      .is_snapshot = planned.event.snapshot};
  if (row_sum.source == attach::Source::rusage || row_sum.tool != Tool::duration_time) {
    for (const std::size_t location : locations)
      row_sum.usages.push_back(meter.usage_offset(event) + location);
  }

  const std::vector<EventInstance>& all = meter.counters().instances[event];
  auto instance = all.begin();
  for (const std::size_t location : locations) {
    instance =
        std::ranges::lower_bound(instance, all.end(), location, {}, &EventInstance::location);
    for (; instance != all.end() && instance->location == location; ++instance) {
      if (!encoding || instance->encoding == encoding) row_sum.instances.push_back(*instance);
    }
  }
  if (row_sum.instances.empty()) return row_sum;
  const KernelGroup& group = plan.groups[row_sum.instances.front().group];
  row_sum.always_runs = !group.cgroup.empty() && group.kind == events::PmuKind::software;
  row_sum.on_whole_cpus = meter.target().counts_cpus() && group.cgroup.empty();
  row_sum.cannot_be_zero = must_count_something(planned, meter.target());
  if (meter.target().counts_cpus()) return row_sum;
  row_sum.one_per_core_type = group.kind == events::PmuKind::hybrid_core;
  if (meter.target().per_task) {
    row_sum.one_per_cpu = true;
    row_sum.always_runs = !group.uses_counters();
    row_sum.some_cores_only = row_sum.instances.size() < meter.counters().task_cpus.size();
    return row_sum;
  }
  row_sum.some_cores_only =
      row_sum.one_per_core_type && row_sum.instances.size() < locations.size() * plan.core_types;
  return row_sum;
}

EventCount RowSum::count(const Snapshot& before, const Snapshot& after) const noexcept {
  if (source == attach::Source::none) return {.status = Status::not_supported};
  if (after.window_ns == before.window_ns)
    return {.status = Status::not_counted, .reason = kNeverEnabled};
  if (source == attach::Source::kernel) return count_instances(*this, before, after);
  return count_tool(*this, before, after);
}

}  // namespace forge_stat::count
