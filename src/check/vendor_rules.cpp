// What differs between the PMUs of different makers and generations.

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/perf_abi.hpp"
#include "check/rule_support.hpp"
#include "events/event.hpp"

namespace forge_stat::check {
namespace {

constexpr std::uint64_t kRetiringCode = 0x8000;

perf_event_attr generic_instructions(std::uint64_t pmu_type = 0) {
  return kernel::user_mode_attr(PERF_TYPE_HARDWARE,
                                pmu_type << kPmuTypeShift | PERF_COUNT_HW_INSTRUCTIONS);
}

void require_a_pmu(RuleContext& context) {
  const int fd = context.try_open(disabled(generic_instructions()));
  if (fd < 0) skip("no hardware PMU counts instructions here: " + result_text(fd));
  context.close(fd);
}

std::vector<CorePmu> types_of_core(RuleContext& context) {
  std::vector<CorePmu> cores = context.harness.core_pmus();
  if (cores.size() < 2) skip("this needs two types of core");
  return cores;
}

CorePmu move_to_slots(RuleContext& context) {
  for (const CorePmu& core : context.harness.core_pmus()) {
    if (!core.has_slots) continue;
    if (!core.cpus.empty()) context.move_to(core.cpus.front());
    return core;
  }
  skip("this needs the event slots, which Intel's cores have from Ice Lake on");
}

RuleVerdict counts_instructions(RuleContext& context) {
  require_a_pmu(context);
  const int fd = context.open(generic_instructions());
  context.harness.burn(10 * kMillisecond);
  const Reading reading = context.read(fd);
  if (reading.running_ns == 0) skip("no hardware counter is free on this core");
  return require(reading.count() > 0, "a count above 0", reading.to_string());
}

RuleVerdict highest_precision(RuleContext& context) {
  require_a_pmu(context);
  perf_event_attr attr = disabled(generic_instructions());
  attr.precise_ip = 3;
  const int result = context.try_open(attr);
  const std::string expected = "success, or EOPNOTSUPP";
  if (result == -ENOENT || result == -EINVAL) return observe(false, expected, result_text(result));
  return require(result >= 0 || result == -EOPNOTSUPP, expected, result_text(result));
}

RuleVerdict exclude_idle(RuleContext& context) {
  require_a_pmu(context);
  perf_event_attr attr = disabled(generic_instructions());
  attr.exclude_idle = 1;
  const int result = context.try_open(attr);
  if (result == -EOPNOTSUPP || result == -EINVAL)
    return observe(false, "success", result_text(result));
  return require(result >= 0, "success", result_text(result));
}

RuleVerdict generic_by_core_type(RuleContext& context) {
  for (const CorePmu& core : types_of_core(context)) {
    const int result = context.try_open(disabled(generic_instructions(core.type)));
    if (result == -ENOENT) return observe(false, "success", result_text(result));
    if (result < 0) return require(false, "success", result_text(result));
  }
  return require(true, "success", "success");
}

// How long a child's copy of the group ran on the other type of core.
std::uint64_t runs_elsewhere_ns(const RuleContext& outer, const perf_event_attr& leader,
                                const perf_event_attr& member) {
  RuleContext context(outer.kernel, outer.harness);
  const int fd = context.open(inherited(disabled(leader)));
  context.open(inherited(member), fd);
  context.enable(fd);
  const auto child = context.harness.start_child();
  child->burn(5 * kMillisecond);
  child->exit();
  return context.read(fd).running_ns;
}

RuleVerdict core_type_filter(RuleContext& context) {
  const std::vector<CorePmu> cores = types_of_core(context);
  const perf_event_attr hardware = generic_instructions(cores[0].type);
  if (context.try_open(disabled(hardware)) < 0) skip("a generic event cannot name a type of core");
  context.move_to(cores[1].cpus.front());
  const std::uint64_t led_by_hardware = runs_elsewhere_ns(context, hardware, task_clock());
  const std::uint64_t led_by_software = runs_elsewhere_ns(context, task_clock(), hardware);
  const std::string expected = "no running time on the other type";
  const std::string seen =
      fmt::format("{} ns with a hardware leader, and {} ns with a software one", led_by_hardware,
                  led_by_software);
  return led_by_hardware > 0 ? require(false, expected, seen)
                             : observe(led_by_software == 0, expected, seen);
}

RuleVerdict topdown_leader(RuleContext& context) {
  const perf_event_attr fraction =
      kernel::user_mode_attr(move_to_slots(context).type, kRetiringCode);
  const int alone = context.try_open(disabled(fraction));
  const int led = context.try_open(fraction, context.open(disabled(events::slots_for(fraction))));
  return require(alone == -EINVAL && led >= 0, "EINVAL alone, and success under slots",
                 fmt::format("{} alone, and {} under slots", result_text(alone), result_text(led)));
}

RuleVerdict topdown_packed(RuleContext& context) {
  constexpr std::uint32_t kPackedFractions = 1U << 29;
  const perf_event_attr fraction =
      kernel::user_mode_attr(move_to_slots(context).type, kRetiringCode);
  const int slots = context.open(disabled(events::slots_for(fraction)));
  const int fd = context.open(fraction, slots);
  context.enable(slots);
  const kernel::EventMapping mapping(context.kernel, fd, getpagesize());
  if (mapping.error() != 0) skip("cannot map an event: " + errno_name(mapping.error()));
  const std::uint32_t index =
      static_cast<const volatile perf_event_mmap_page*>(mapping.address())->index;
  return require(index == 0 || ((index - 1) & kPackedFractions) != 0,
                 "no counter, or the packed fractions", fmt::format("index {:#x}", index));
}

constexpr Rule kVendorRules[] = {
    {"counts-instructions", "A PMU that runs an event also counts", counts_instructions},
    {"highest-precision", "A precision that is too high is refused as unsupported",
     highest_precision},
    {"exclude-idle", "A hardware event accepts exclude_idle", exclude_idle},
    {"generic-by-core-type", "A generic event can name one type of core", generic_by_core_type},
    {"core-type-filter", "A group runs only on its type of core, in a child too", core_type_filter},
    {"topdown-leader", "A top-down event needs slots as its leader", topdown_leader},
    {"topdown-packed", "A top-down event cannot be read as a counter from user space",
     topdown_packed},
};

}  // namespace

std::span<const Rule> vendor_rules() { return kVendorRules; }

}  // namespace forge_stat::check
