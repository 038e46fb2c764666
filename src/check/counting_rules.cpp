// When events on the calling thread count, and when they silently do not.

#include "base/clock.hpp"
#include "base/format.hpp"
#include "check/rule_support.hpp"

namespace forge_stat::check {
namespace {

RuleVerdict follow_leader(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int leader = events.open(disabled(task_clock()));
  const int member = events.open(faults(), leader);
  harness.fault(kBatch);
  events.control(leader, kernel::Control::enable);
  harness.fault(kBatch);
  events.control(leader, kernel::Control::disable);
  harness.fault(kBatch);
  const std::uint64_t count = events.read(member).count();
  return require(is_batches(count, 1), fmt::format("about {} of {} faults", kBatch, 3 * kBatch),
                 fmt::format("{} faults", count));
}

RuleVerdict group_read(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int leader = events.open(disabled(read_as_group(faults())));
  const int clock = events.open(task_clock(), leader);
  const int dummy =
      events.open(kernel::user_mode_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), leader);
  events.control(leader, kernel::Control::enable);
  harness.fault(kBatch);
  events.control(leader, kernel::Control::disable);
  const Reading group = events.read_group(leader);
  const Reading alone = events.read(clock);
  return require(
      group.counts.size() == 3 && is_batches(group.count(), 1) &&
          group.counts[1] == alone.count() && group.counts[2] == events.read(dummy).count() &&
          group.running_ns == group.enabled_ns && group.enabled_ns > 0,
      fmt::format("about {}, {}, 0, running throughout", kBatch, alone.count()), group.to_string());
}

RuleVerdict starts_at_once(kernel::Kernel& kernel, Harness& /*harness*/) {
  Events events(kernel);
  const int leader = events.open(disabled(pinned(faults())));
  events.control(leader, kernel::Control::enable);
  const Reading reading = events.read(leader);
  if (reading.enabled_ns == 0) return observe(false, "some running time", "a clock too coarse");
  return require(reading.running_ns > 0, "some running time", reading.to_string());
}

RuleVerdict disabled_member(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int leader = events.open(disabled(read_as_group(task_clock())));
  events.open(disabled(faults()), leader);
  events.control(leader, kernel::Control::enable);
  harness.fault(kBatch);
  events.control(leader, kernel::Control::disable);
  const Reading group = events.read_group(leader);
  return require(group.counts.back() == 0 && group.running_ns == group.enabled_ns,
                 "a member at 0, running throughout", group.to_string());
}

Reading enable_member_late(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int leader = events.open(disabled(read_as_group(faults())));
  const int member = events.open(disabled(task_clock()), leader);
  events.control(leader, kernel::Control::enable);
  events.control(member, kernel::Control::enable);
  harness.fault(1);
  return events.read_group(leader);
}

// Some kernels start the member at once. Any context switch does too, hence the further attempts.
RuleVerdict late_enable(kernel::Kernel& kernel, Harness& harness) {
  Reading group = enable_member_late(kernel, harness);
  for (int attempt = 0; attempt < 4 && group.counts.back() != 0; ++attempt) {
    group = enable_member_late(kernel, harness);
  }
  if (group.count() == 0) return require(false, "a leader that still counts", group.to_string());
  return observe(group.counts.back() == 0, "a member at 0, running throughout", group.to_string());
}

RuleVerdict reset_keeps_times(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int event = events.open(faults());
  harness.fault(kBatch);
  events.control(event, kernel::Control::disable);
  Reading expected = events.read(event);
  expected.counts = {0};
  events.control(event, kernel::Control::reset);
  const std::string seen = events.read(event).to_string();
  return require(seen == expected.to_string(), expected.to_string(), seen);
}

RuleVerdict leader_closed(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int leader = events.open(disabled(faults()));
  const int member = events.open(read_as_group(faults()), leader);
  events.open(faults(), leader);
  events.close(leader);
  harness.sleep();
  harness.fault(kBatch);
  const Reading orphan = events.read_group(member);
  return require(orphan.counts.size() == 1 && is_batches(orphan.count(), 1),
                 fmt::format("one count, of about {}", kBatch), orphan.to_string());
}

RuleVerdict bound_to_cpu(kernel::Kernel& kernel, Harness& harness) {
  const CpuSet cpus = kernel.affinity();
  if (cpus.size() < 2) skip("this needs two CPUs");
  move_to(kernel, cpus.front());
  Events events(kernel);
  const int event = events.open(faults(), -1, {.cpu = cpus.front()});
  harness.fault(kBatch);
  move_to(kernel, *(cpus.begin() + 1));
  harness.fault(kBatch);
  const Reading reading = events.read(event);
  return require(is_batches(reading.count(), 1) && reading.running_ns < reading.enabled_ns,
                 fmt::format("about {} of {} faults, running part of the time", kBatch, 2 * kBatch),
                 reading.to_string());
}

RuleVerdict user_only_zero(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int event =
      events.open(kernel::user_mode_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES));
  for (int i = 0; i < 3; ++i) harness.sleep();
  const Reading reading = events.read(event);
  return require(reading.count() == 0 && reading.running_ns > 0, "0 after three sleeps, running",
                 reading.to_string());
}

// This tracepoint counts nanoseconds, so a period of 1 is throttled at its first hit. Older kernels
// stop the sampler alone.
RuleVerdict throttled_member(kernel::Kernel& kernel, Harness& harness) {
  const auto id = harness.tracepoint_id("sched/sched_stat_runtime");
  if (!id) skip("tracefs does not show sched:sched_stat_runtime");
  perf_event_attr sampler = with_kernel(kernel::user_mode_attr(PERF_TYPE_TRACEPOINT, *id));
  sampler.sample_period = 1;
  Events events(kernel);
  // A tick or a context switch may lift the throttle for good before the faults begin, so each
  // attempt has a new group.
  Reading reading{.counts = {kBatch}};
  for (int attempt = 0; attempt < 8 && reading.count() >= kBatch; ++attempt) {
    const int leader = events.open(disabled(faults()));
    events.open(sampler, leader);
    events.control(leader, kernel::Control::enable);
    harness.burn(50 * kMicrosecond);
    harness.fault(kBatch);
    events.control(leader, kernel::Control::disable);
    reading = events.read(leader);
  }
  return observe(reading.count() < kBatch, fmt::format("fewer than {} faults", kBatch),
                 reading.to_string());
}

constexpr Rule kCountingRules[] = {
    {"members-follow-leader", "Members count only while their leader is enabled", follow_leader},
    {"group-read", "A group read gives every count, in the order of opening", group_read},
    {"starts-at-once", "An event on the calling thread runs as soon as it is enabled",
     starts_at_once},
    {"disabled-member", "A disabled member reads 0 in a group that shows as running",
     disabled_member},
    {"late-enable", "A member of another PMU does not start if enabled after its leader",
     late_enable},
    {"reset-keeps-times", "A reset clears the count but not the times", reset_keeps_times},
    {"leader-closed", "Members start, each alone, when their leader is closed", leader_closed},
    {"bound-to-cpu", "A task's event on one CPU is enabled, but not running, on others",
     bound_to_cpu},
    {"user-only-zero", "Context switches read 0 when the kernel is excluded", user_only_zero},
    {"throttled-member", "A throttled sampler stops its whole group", throttled_member},
};

}  // namespace

std::span<const Rule> counting_rules() { return kCountingRules; }

}  // namespace forge_stat::check
