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

int join_plain_leader(kernel::Kernel& kernel, const perf_event_attr& member,
                      const kernel::Location& location = {}) {
  Events events(kernel);
  return events.try_open(member, events.open(disabled(faults())), location);
}

RuleVerdict foreign_leader(kernel::Kernel& kernel, Harness& harness) {
  return require_errno(EBADF, Events(kernel).try_open(faults(), harness.foreign_descriptor()));
}

RuleVerdict member_as_leader(kernel::Kernel& kernel, Harness& /*harness*/) {
  Events events(kernel);
  const int member = events.open(faults(), events.open(disabled(faults())));
  return require_errno(EINVAL, events.try_open(faults(), member));
}

RuleVerdict other_cpu(kernel::Kernel& kernel, Harness& /*harness*/) {
  const CpuSet cpus = kernel.affinity();
  if (cpus.empty()) skip("cannot tell which CPUs there are");
  return require_errno(EINVAL, join_plain_leader(kernel, faults(), {.cpu = cpus.front()}));
}

RuleVerdict other_task(kernel::Kernel& kernel, Harness& harness) {
  const auto child = harness.start_child();
  return require_errno(EINVAL, join_plain_leader(kernel, faults(), {.pid = child->pid()}));
}

RuleVerdict other_clock(kernel::Kernel& kernel, Harness& /*harness*/) {
  perf_event_attr member = faults();
  member.use_clockid = 1;
  member.clockid = CLOCK_MONOTONIC;
  return require_errno(EINVAL, join_plain_leader(kernel, member));
}

// Older kernels do not check this.
RuleVerdict other_inherit(kernel::Kernel& kernel, Harness& /*harness*/) {
  const int result = join_plain_leader(kernel, inherited(faults()));
  return result >= 0 ? observe(false, "EINVAL", "success") : require_errno(EINVAL, result);
}

RuleVerdict pinned_member(kernel::Kernel& kernel, Harness& /*harness*/) {
  return require_errno(EINVAL, join_plain_leader(kernel, pinned(faults())));
}

RuleVerdict exclusive_member(kernel::Kernel& kernel, Harness& /*harness*/) {
  perf_event_attr member = faults();
  member.exclusive = 1;
  return require_errno(EINVAL, join_plain_leader(kernel, member));
}

RuleVerdict unknown_event(kernel::Kernel& kernel, Harness& harness) {
  Events events(kernel);
  const int leader = events.open(disabled(faults()));
  const int unknown = events.try_open(kernel::user_mode_attr(PERF_TYPE_SOFTWARE, 0xffff), leader);
  const int member = events.open(faults(), leader);
  events.control(leader, kernel::Control::enable);
  harness.fault(kBatch);
  const std::uint64_t count = events.read(member).count();
  return require(unknown == -ENOENT && is_batches(count, 1),
                 fmt::format("ENOENT, then about {} faults", kBatch),
                 fmt::format("{}, then {} faults", result_text(unknown), count));
}

RuleVerdict msr_excludes(kernel::Kernel& kernel, Harness& harness) {
  const auto type = harness.pmu_type("msr");
  if (!type) skip("this machine has no msr PMU");
  Events events(kernel);
  perf_event_attr tsc = with_kernel(kernel::user_mode_attr(*type, 0));
  events.open(tsc);
  tsc.exclude_guest = 1;
  const int no_guest = events.try_open(tsc);
  tsc.exclude_guest = 0;
  tsc.exclude_kernel = 1;
  const int no_kernel = events.try_open(tsc);
  return require(no_guest == -EINVAL && no_kernel == -EINVAL, "EINVAL and EINVAL",
                 fmt::format("{} and {}", result_text(no_guest), result_text(no_kernel)));
}

RuleVerdict breakpoint_slots(kernel::Kernel& kernel, Harness& /*harness*/) {
  const std::vector<std::uint64_t> watched(32);
  Events events(kernel);
  int result = 0;
  std::size_t opened = 0;
  for (; opened < watched.size(); ++opened) {
    perf_event_attr attr = disabled(kernel::user_mode_attr(PERF_TYPE_BREAKPOINT, 0));
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_len = HW_BREAKPOINT_LEN_8;
    attr.bp_addr = reinterpret_cast<std::uintptr_t>(&watched[opened]);
    result = events.try_open(attr);
    if (result < 0) break;
  }
  if (opened == 0) skip("no breakpoint opens here: " + result_text(result));
  const std::string seen = fmt::format("{} after {}", result_text(result), opened);
  if (result != -ENOSPC) return require(false, "ENOSPC after 4", seen);
  return observe(opened == 4, "ENOSPC after 4", seen);
}

RuleVerdict group_size(kernel::Kernel& kernel, Harness& harness) {
  constexpr std::size_t most = 1022;
  constexpr std::size_t tried = most + 8;
  harness.allow_descriptors(tried);
  perf_event_attr attr = read_as_group(faults());
  attr.read_format |= PERF_FORMAT_ID;
  Events events(kernel);
  const int leader = events.open(disabled(attr));
  int result = 0;
  std::size_t size = 1;
  for (; size < tried; ++size) {
    result = events.try_open(attr, leader);
    if (result < 0) break;
  }
  const std::string expected = fmt::format("E2BIG after {}", most);
  const std::string seen = fmt::format("{} after {}", result_text(result), size);
  return result == -E2BIG ? observe(size == most, expected, seen) : require(false, expected, seen);
}

RuleVerdict short_buffer(kernel::Kernel& kernel, Harness& /*harness*/) {
  Events events(kernel);
  const int leader = events.open(disabled(read_as_group(faults())));
  events.open(faults(), leader);
  std::array<std::uint64_t, 4> one_too_few{};
  return require_errno(ENOSPC, kernel.read(leader, one_too_few));
}

RuleVerdict map_inherited(kernel::Kernel& kernel, Harness& /*harness*/) {
  Events events(kernel);
  const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* page = nullptr;
  const int result = kernel.map(events.open(inherited(faults())), bytes, &page);
  if (result == 0) kernel.unmap(page, bytes);
  return require_errno(EINVAL, result);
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
