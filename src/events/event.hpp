#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu_set.hpp"
#include "kernel/perf_event.hpp"
#include "result/event_key.hpp"
#include "tables/entries.hpp"

namespace forge_stat::events {

// From the least restrictive to the most: code compares them.
enum class PmuKind : std::uint8_t {
  software,     // Software events and tracepoints: always scheduled, in any number.
  other,        // Follows a task on any CPU, but has rules of its own: breakpoints, msr.
  core,         // The CPU's counters, where all cores are alike.
  hybrid_core,  // The counters of one type of core, on `cpus` only.
  uncore,       // Counts a package or a device, never a task; opened on `cpus`.
};

inline bool is_core_pmu(PmuKind kind) {
  return kind == PmuKind::core || kind == PmuKind::hybrid_core;
}
inline bool is_bound_to_cpus(PmuKind kind) { return kind >= PmuKind::hybrid_core; }

// From Ice Lake on, Intel's topdown-* events are fractions of the counter `slots`. They need no
// counter of their own, and exist only in a group that it leads.
enum class TopdownPart : std::uint8_t { none, fraction, slots };

// How one PMU is asked for an event.
struct Encoding {
  // Holds what the name and its modifiers say. Opening it adds disabled, inherit, enable_on_exec
  // and read_format, and moves pinned and exclusive to the group's leader.
  perf_event_attr attr{};
  PmuKind kind = PmuKind::software;
  std::string pmu;                   // The sysfs name. Always set for hybrid_core and uncore.
  CpuSet cpus;                       // Set for hybrid_core and uncore only.
  tables::AllowedCounters counters;  // Known only for an event from a vendor's table.
  TopdownPart topdown = TopdownPart::none;
};

// One row of the result. Exactly one of `tool`, `encodings` and `unavailable` is set.
struct Event {
  std::string name;  // As typed, or the name= term, or what a glob matched.

  std::optional<Tool> tool;
  std::vector<Encoding> encodings;  // Several on hybrid CPUs and for uncore PMUs of one family.
  std::string unavailable;          // Why a well-formed name has no encoding here, and the remedy.
  bool refused = false;             // `unavailable` is for lack of permission.

  Role role = Role::other;
  std::string unit;       // Of count × scale: "ns" for clocks and times, "bytes", "Joules".
  double scale = 1.0;     // From sysfs or a vendor's table.
  bool snapshot = false;  // It gives a current value, not a running total.

  bool per_core = false;        // The term percore: under -A, the threads of a core are added up.
  bool differs_by_pmu = false;  // A raw code, which means something else on each type of core.
  bool needs_sampling = false;  // The PMU counts it only while it takes precise samples.

  std::string filter;  // For tracepoints.
  std::string cgroup;  // Count only this cgroup's tasks.

  bool levels_chosen = false;  // Modifier u, k or h was given, so no fallback may change them.
  bool guest_chosen = false;   // Likewise G or H.
  bool most_precise = false;   // P: precise_ip is 3, to be lowered until the kernel accepts it.
  bool kernel_only = false;    // Fires only in kernel mode, so a user-only count is always 0.

  std::string tracepoint;  // "sched:sched_switch", whatever the row is called.
  // From the terms period= and freq=, of which at most one is not 0. They do not affect a count.
  std::uint64_t period = 0;
  std::uint64_t frequency = 0;
};

// A group as typed. An event outside any brackets is a group of one.
struct EventGroup {
  std::vector<Event> members;
};

inline constexpr std::uint64_t kSlotsCode = 0x400;

// The `slots` that a top-down fraction needs as its leader. Its modifiers decide for both.
inline perf_event_attr slots_for(perf_event_attr fraction) {
  fraction.config = kSlotsCode;
  fraction.config1 = 0;
  fraction.sample_period = 0;
  return fraction;
}

// The name with the modifier u added, as the syntax wants it: cycles:u, cycles:pu, msr/tsc/u.
std::string user_only_name(const std::string& name);

}  // namespace forge_stat::events
