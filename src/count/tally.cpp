#include "count/tally.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace forge_stat::impl {
namespace {

constexpr const char* kNeverEnabled = "counting was never enabled";
constexpr const char* kNeverScheduled = "it never got a counter: the PMU was busy throughout";
constexpr const char* kNeverOnItsCores = "it never got a counter on its type of core";
constexpr const char* kDidNotFit = "its pinned or exclusive group did not fit on the PMU";
constexpr const char* kUnreadable = "the kernel would not let it be read";

// What one counter did between two readings.
struct Gain {
  std::uint64_t raw = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;
  const char* fault = nullptr;
};

Gain gain_of(const Part& part, bool level, const Snapshot& before, const Snapshot& after) {
  const auto gain = [&](std::size_t word) { return after.reading[word] - before.reading[word]; };
  const auto outcome = [&](const Snapshot& snapshot) {
    return static_cast<std::int64_t>(snapshot.reading[part.record + record::kReadResult]);
  };
  if (outcome(after) < 0 || outcome(before) < 0) return {.fault = kUnreadable};
  Gain result{level ? after.reading[part.value] : gain(part.value),
              gain(part.record + record::kEnabled), gain(part.record + record::kRunning)};

  // A pinned group that loses its place reads as nothing, or later with its clock stopped too.
  const std::uint64_t due =
      part.witness == Part::kNoWitness ? 0 : gain(part.witness + record::kEnabled);
  const std::uint64_t skew = result.enabled == 0 ? 0 : kMillisecond + due / 100;
  // The witness is read first, so a slow reading shortens the next interval, but never the total.
  const bool lags =
      result.enabled + skew < due && after.reading[part.record + record::kEnabled] <
                                         after.reading[part.witness + record::kEnabled];
  if (outcome(after) == 0 || lags) {
    return {.enabled = due, .fault = kDidNotFit};
  }
  return result;
}

// Takes the parts that make one counter off the front of `parts`.
Gain take_counter(std::span<const Part>& parts, const Tally& tally, const Snapshot& before,
                  const Snapshot& after) {
  const std::size_t spot = parts.front().spot;
  Gain sum;
  do {
    const Gain part = gain_of(parts.front(), tally.level, before, after);
    sum = {sum.raw + part.raw, std::max(sum.enabled, part.enabled), sum.running + part.running,
           sum.fault != nullptr ? sum.fault : part.fault};
    parts = parts.subspan(1);
  } while (tally.parts_divide_time && !parts.empty() && parts.front().spot == spot);

  // Their groups were toggled and read one after the other, so their times differ a little.
  if (tally.parts_divide_time && sum.running >= sum.enabled - sum.enabled / 1000) {
    sum.running = sum.enabled;
  }
  return sum;
}

EventCount count_parts(const Tally& tally, const Snapshot& before, const Snapshot& after) {
  EventCount count;
  std::uint64_t observed_ns = 0;  // The enabled time of the counters that ran at all.
  const char* fault = nullptr;
  for (std::span<const Part> parts = tally.parts; !parts.empty();) {
    const Gain counter = take_counter(parts, tally, before, after);
    if (counter.fault != nullptr) fault = counter.fault;
    count.raw += counter.raw;
    count.enabled_ns += counter.enabled;
    count.running_ns += counter.running;
    if (counter.running == 0) continue;
    observed_ns += counter.enabled;
    count.value += scale_count(counter.raw, counter.enabled, counter.running);
  }
  if (count.enabled_ns > 0 && count.running_ns == 0 && fault == nullptr) {
    fault = tally.some_cores_only ? kNeverOnItsCores : kNeverScheduled;
  }
  if (fault != nullptr) {
    count.status = Status::not_counted;
    count.reason = fault;
    count.value = 0;
  } else if (tally.some_cores_only || tally.level || observed_ns == 0) {
    count.value = count.raw;
  } else {
    // A thread that never got a counter is taken to have worked like those that did.
    count.value = scale_count(count.value, count.enabled_ns, observed_ns);
  }
  return count;
}

std::uint64_t tool_value(const Tally& tally, const Snapshot& before, const Snapshot& after) {
  Usage sum;
  for (const std::size_t at : tally.usages) sum += after.usage[at].since(before.usage[at]);
  if (tally.source == Source::rusage) return sum.switches;
  switch (tally.tool) {
    case Tool::user_time:
      return sum.user_ns;
    case Tool::system_time:
      return sum.system_ns;
    case Tool::max_rss:
      return sum.max_rss;
    case Tool::duration_time:
      break;
  }
  return after.window_ns - before.window_ns;
}

}  // namespace

Tally Tally::of(const Meter& meter, std::size_t event, std::span<const std::size_t> spots,
                std::optional<std::size_t> encoding) {
  const Plan& plan = meter.plan();
  const PlannedEvent& planned = plan.events[event];
  Tally tally{.source = meter.counters().failures[event].empty() ? planned.source : Source::none,
              .tool = planned.event.tool.value_or(Tool::duration_time),
              .level = planned.event.snapshot};
  if (tally.source == Source::rusage || tally.tool != Tool::duration_time) {
    for (const std::size_t spot : spots) tally.usages.push_back(meter.usage_offset(event) + spot);
  }

  const std::vector<Part>& all = meter.counters().parts[event];
  auto part = all.begin();
  for (const std::size_t spot : spots) {
    part = std::partition_point(part, all.end(), [&](const Part& p) { return p.spot < spot; });
    for (; part != all.end() && part->spot == spot; ++part) {
      if (!encoding || part->encoding == encoding) tally.parts.push_back(*part);
    }
  }
  if (tally.parts.empty() || meter.target().counts_cpus()) return tally;
  tally.parts_divide_time = plan.groups[tally.parts.front().group].kind == PmuKind::hybrid_core;
  tally.some_cores_only =
      tally.parts_divide_time && tally.parts.size() < spots.size() * plan.core_types;
  return tally;
}

EventCount Tally::count(const Snapshot& before, const Snapshot& after) const noexcept {
  if (source == Source::none) return {.status = Status::not_supported};
  const std::uint64_t window_ns = after.window_ns - before.window_ns;
  if (window_ns == 0) return {.status = Status::not_counted, .reason = kNeverEnabled};
  if (source == Source::kernel) return count_parts(*this, before, after);
  const std::uint64_t value = tool_value(*this, before, after);
  return {.value = value, .raw = value, .enabled_ns = window_ns, .running_ns = window_ns};
}

}  // namespace forge_stat::impl
