// When events on the calling thread count, and when they silently do not.

#include "base/clock.hpp"
#include "base/format.hpp"
#include "check/rule_support.hpp"

namespace forge_stat::check {
namespace {

RuleVerdict follow_leader(RuleContext& context) {
  const int leader = context.open(disabled(task_clock()));
  const int member = context.open(faults(), leader);
  context.harness.fault(kBatch);
  context.enable(leader);
  context.harness.fault(kBatch);
  context.disable(leader);
  context.harness.fault(kBatch);
  const std::uint64_t count = context.read(member).count();
  return require(is_batches(count, 1), fmt::format("about {} of {} faults", kBatch, 3 * kBatch),
                 fmt::format("{} faults", count));
}

RuleVerdict group_read(RuleContext& context) {
  const int leader = context.open(disabled(read_as_group(faults())));
  const int clock = context.open(task_clock(), leader);
  const int dummy = context.open(software(PERF_COUNT_SW_DUMMY), leader);
  context.enable(leader);
  context.harness.fault(kBatch);
  context.disable(leader);
  const Reading group = context.read_group(leader);
  const Reading alone = context.read(clock);
  return require(
      group.counts.size() == 3 && is_batches(group.count(), 1) &&
          group.counts[1] == alone.count() && group.counts[2] == context.read(dummy).count() &&
          group.running_ns == group.enabled_ns && group.enabled_ns > 0,
      fmt::format("about {}, {}, 0, running throughout", kBatch, alone.count()), group.to_string());
}

RuleVerdict starts_at_once(RuleContext& context) {
  const int leader = context.open(disabled(pinned(faults())));
  context.enable(leader);
  const Reading reading = context.read(leader);
  if (reading.enabled_ns == 0) return observe(false, "some running time", "a clock too coarse");
  return require(reading.running_ns > 0, "some running time", reading.to_string());
}

RuleVerdict disabled_member(RuleContext& context) {
  const int leader = context.open(disabled(read_as_group(task_clock())));
  context.open(disabled(faults()), leader);
  context.enable(leader);
  context.harness.fault(kBatch);
  context.disable(leader);
  const Reading group = context.read_group(leader);
  return require(group.counts.back() == 0 && group.running_ns == group.enabled_ns,
                 "a member at 0, running throughout", group.to_string());
}

Reading enable_member_late(const RuleContext& outer) {
  RuleContext context(outer.kernel, outer.harness);  // Each attempt closes its events.
  const int leader = context.open(disabled(read_as_group(faults())));
  const int member = context.open(disabled(task_clock()), leader);
  context.enable(leader);
  context.enable(member);
  context.harness.fault(1);
  return context.read_group(leader);
}

// Some kernels start the member at once. Any context switch does too, hence the further attempts.
RuleVerdict late_enable(RuleContext& context) {
  Reading group = enable_member_late(context);
  for (int attempt = 0; attempt < 4 && group.counts.back() != 0; ++attempt) {
    group = enable_member_late(context);
  }
  if (group.count() == 0) return require(false, "a leader that still counts", group.to_string());
  return observe(group.counts.back() == 0, "a member at 0, running throughout", group.to_string());
}

RuleVerdict reset_keeps_times(RuleContext& context) {
  const int event = context.open(faults());
  context.harness.fault(kBatch);
  context.disable(event);
  Reading expected = context.read(event);
  expected.counts = {0};
  context.control(event, kernel::Control::reset);
  const std::string seen = context.read(event).to_string();
  return require(seen == expected.to_string(), expected.to_string(), seen);
}

RuleVerdict leader_closed(RuleContext& context) {
  const int leader = context.open(disabled(faults()));
  const int member = context.open(read_as_group(faults()), leader);
  context.open(faults(), leader);
  context.close(leader);
  context.harness.sleep();
  context.harness.fault(kBatch);
  // Some builds of Linux 6.1 still return as many bytes as the whole group took.
  const Reading orphan = context.read_group(member, /*may_be_padded=*/true);
  return require(orphan.counts.size() == 1 && is_batches(orphan.count(), 1),
                 fmt::format("one count, of about {}", kBatch), orphan.to_string());
}

RuleVerdict bound_to_cpu(RuleContext& context) {
  const CpuSet cpus = context.kernel.affinity();
  if (cpus.size() < 2) skip("this needs two CPUs");
  context.move_to(cpus.front());
  const int event = context.open(faults(), -1, {.cpu = cpus.front()});
  context.harness.fault(kBatch);
  context.move_to(*(cpus.begin() + 1));
  context.harness.fault(kBatch);
  const Reading reading = context.read(event);
  return require(is_batches(reading.count(), 1) && reading.running_ns < reading.enabled_ns,
                 fmt::format("about {} of {} faults, running part of the time", kBatch, 2 * kBatch),
                 reading.to_string());
}

RuleVerdict user_only_zero(RuleContext& context) {
  const int event = context.open(software(PERF_COUNT_SW_CONTEXT_SWITCHES));
  for (int i = 0; i < 3; ++i) context.harness.sleep();
  const Reading reading = context.read(event);
  return require(reading.count() == 0 && reading.running_ns > 0, "0 after three sleeps, running",
                 reading.to_string());
}

// This tracepoint counts nanoseconds, so a period of 1 is throttled at its first hit. Older kernels
// stop the sampler alone.
RuleVerdict throttled_member(RuleContext& context) {
  const auto id = context.harness.tracepoint_id("sched/sched_stat_runtime");
  if (!id) skip("tracefs does not show sched:sched_stat_runtime");
  perf_event_attr sampler = with_kernel(kernel::user_mode_attr(PERF_TYPE_TRACEPOINT, *id));
  sampler.sample_period = 1;
  // A tick or a context switch may lift the throttle for good before the faults begin, so each
  // attempt has a new group.
  Reading reading{.counts = {kBatch}};
  for (int attempt = 0; attempt < 8 && reading.count() >= kBatch; ++attempt) {
    const int leader = context.open(disabled(faults()));
    context.open(sampler, leader);
    context.enable(leader);
    context.harness.burn(50 * kMicrosecond);
    context.harness.fault(kBatch);
    context.disable(leader);
    reading = context.read(leader);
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
