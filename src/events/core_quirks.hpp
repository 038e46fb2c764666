#pragma once

#include <optional>
#include <string>

#include "base/roots.hpp"
#include "events/event.hpp"
#include "events/pmu.hpp"

namespace forge_stat::events {

// What is special about particular CPUs' events, and does not show in sysfs.

TopdownPart topdown_part_of(const Pmu& core, const perf_event_attr& attr);

// Whether it is Intel's event for the latency of loads, which counts only the loads that it
// samples.
bool counts_only_samples(const Pmu& core, const perf_event_attr& attr);

// Whether a raw code means the same on every type of core that has a PMU like this one.
bool is_architectural(const Pmu& core, std::uint64_t code);

// A generic event in the code of the encoding's own PMU. Before Linux 6.6, Arm's PMUs take no other
// way of naming one type of core.
std::optional<perf_event_attr> in_own_code(const Encoding& generic, const Roots& roots);

// Whether this CPU counts only the accesses to its second-level TLB as the event with this role.
bool counts_second_level_tlb(Role role, const Roots& roots);

}  // namespace forge_stat::events
