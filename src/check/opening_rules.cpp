// What the kernel refuses, and with which errno.

#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "base/format.hpp"
#include "check/rule_support.hpp"

namespace forge_stat::check {
namespace {

int join_plain_leader(RuleContext& context, const perf_event_attr& member,
                      kernel::Location location = {}) {
  return context.try_open(member, context.open(disabled(faults())), location);
}

RuleVerdict foreign_leader(RuleContext& context) {
  return require_errno(EBADF, context.try_open(faults(), context.harness.foreign_descriptor()));
}

RuleVerdict member_as_leader(RuleContext& context) {
  const int member = context.open(faults(), context.open(disabled(faults())));
  return require_errno(EINVAL, context.try_open(faults(), member));
}

RuleVerdict other_cpu(RuleContext& context) {
  const CpuSet cpus = context.kernel.affinity();
  if (cpus.empty()) skip("cannot tell which CPUs there are");
  return require_errno(EINVAL, join_plain_leader(context, faults(), {.cpu = cpus.front()}));
}

RuleVerdict other_task(RuleContext& context) {
  const auto child = context.harness.start_child();
  return require_errno(EINVAL, join_plain_leader(context, faults(), {.pid = child->pid()}));
}

RuleVerdict other_clock(RuleContext& context) {
  perf_event_attr member = faults();
  member.use_clockid = 1;
  member.clockid = CLOCK_MONOTONIC;
  return require_errno(EINVAL, join_plain_leader(context, member));
}

// Older kernels do not check this.
RuleVerdict other_inherit(RuleContext& context) {
  const int result = join_plain_leader(context, inherited(faults()));
  return result >= 0 ? observe(false, "EINVAL", "success") : require_errno(EINVAL, result);
}

RuleVerdict pinned_member(RuleContext& context) {
  return require_errno(EINVAL, join_plain_leader(context, pinned(faults())));
}

RuleVerdict exclusive_member(RuleContext& context) {
  perf_event_attr member = faults();
  member.exclusive = 1;
  return require_errno(EINVAL, join_plain_leader(context, member));
}

RuleVerdict unknown_event(RuleContext& context) {
  const int leader = context.open(disabled(faults()));
  const int unknown = context.try_open(software(0xffff), leader);
  const int member = context.open(faults(), leader);
  context.enable(leader);
  context.harness.fault(kBatch);
  const std::uint64_t count = context.read(member).count();
  return require(unknown == -ENOENT && is_batches(count, 1),
                 fmt::format("ENOENT, then about {} faults", kBatch),
                 fmt::format("{}, then {} faults", result_text(unknown), count));
}

RuleVerdict msr_excludes(RuleContext& context) {
  const auto type = context.harness.pmu_type("msr");
  if (!type) skip("this machine has no msr PMU");
  perf_event_attr tsc = with_kernel(kernel::user_mode_attr(*type, 0));
  context.open(tsc);
  tsc.exclude_guest = 1;
  const int no_guest = context.try_open(tsc);
  tsc.exclude_guest = 0;
  tsc.exclude_kernel = 1;
  const int no_kernel = context.try_open(tsc);
  return require(no_guest == -EINVAL && no_kernel == -EINVAL, "EINVAL and EINVAL",
                 fmt::format("{} and {}", result_text(no_guest), result_text(no_kernel)));
}

RuleVerdict breakpoint_slots(RuleContext& context) {
  const std::vector<std::uint64_t> watched(32);
  int result = 0;
  std::size_t opened = 0;
  for (; opened < watched.size(); ++opened) {
    perf_event_attr attr = disabled(kernel::user_mode_attr(PERF_TYPE_BREAKPOINT, 0));
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_len = HW_BREAKPOINT_LEN_8;
    attr.bp_addr = reinterpret_cast<std::uintptr_t>(&watched[opened]);
    result = context.try_open(attr);
    if (result < 0) break;
  }
  if (opened == 0) skip("no breakpoint opens here: " + result_text(result));
  const std::string seen = fmt::format("{} after {}", result_text(result), opened);
  if (result != -ENOSPC) return require(false, "ENOSPC after 4", seen);
  return observe(opened == 4, "ENOSPC after 4", seen);
}

RuleVerdict group_size(RuleContext& context) {
  constexpr std::size_t most = 1022;
  constexpr std::size_t tried = most + 8;
  context.harness.allow_descriptors(tried);
  perf_event_attr attr = read_as_group(faults());
  attr.read_format |= PERF_FORMAT_ID;
  const int leader = context.open(disabled(attr));
  int result = 0;
  std::size_t size = 1;
  for (; size < tried; ++size) {
    result = context.try_open(attr, leader);
    if (result < 0) break;
  }
  const std::string expected = fmt::format("E2BIG after {}", most);
  const std::string seen = fmt::format("{} after {}", result_text(result), size);
  return result == -E2BIG ? observe(size == most, expected, seen) : require(false, expected, seen);
}

RuleVerdict short_buffer(RuleContext& context) {
  const int leader = context.open(disabled(read_as_group(faults())));
  context.open(faults(), leader);
  std::array<std::uint64_t, 4> one_too_few{};
  return require_errno(ENOSPC, context.kernel.read(leader, one_too_few));
}

RuleVerdict map_inherited(RuleContext& context) {
  const kernel::EventMapping page(context.kernel, context.open(inherited(faults())), getpagesize());
  return require_errno(EINVAL, -page.error());
}

constexpr Rule kOpeningRules[] = {
    {"foreign-leader", "A descriptor that is no event cannot lead a group", foreign_leader},
    {"member-as-leader", "A member cannot lead a group", member_as_leader},
    {"member-other-cpu", "A member must have its leader's CPU", other_cpu},
    {"member-other-task", "A member must have its leader's task", other_task},
    {"member-other-clock", "A member must have its leader's clock", other_clock},
    {"member-other-inherit", "A member is inherited if and only if its leader is", other_inherit},
    {"member-pinned", "Only a leader can be pinned", pinned_member},
    {"member-exclusive", "Only a leader can be exclusive", exclusive_member},
    {"unknown-event", "An unknown event is refused, and its group stays usable", unknown_event},
    {"msr-excludes", "The msr PMU can exclude neither guests nor the kernel", msr_excludes},
    {"breakpoint-slots", "A breakpoint is refused once the slots are taken", breakpoint_slots},
    {"group-size", "A group's reading cannot outgrow 16 KiB", group_size},
    {"short-buffer", "A reading is never cut to fit the buffer", short_buffer},
    {"map-inherited", "An inherited event on every CPU cannot be mapped", map_inherited},
};

}  // namespace

std::span<const Rule> opening_rules() { return kOpeningRules; }

}  // namespace forge_stat::check
