#pragma once

#include <cerrno>
#include <cstdint>
#include <vector>

#include "base/clock.hpp"
#include "base/cpu_set.hpp"
#include "base/perf_abi.hpp"

namespace forge_stat::fake {

struct Pmu {
  enum class Kind : std::uint8_t {
    core,
    uncore,  // Refuses tasks, sampling and exclude bits.
    msr,     // Refuses sampling and exclude bits, and needs no counter.
  };

  Kind kind = Kind::core;
  std::uint32_t type = PERF_TYPE_RAW;
  // Core: where it counts, or empty for everywhere. Uncore: the cpumask. Each CPU of a cpumask
  // stands for the CPUs from itself up to the next.
  CpuSet cpus;
  int counters = 4;
  bool cycle_counter = false;  // One more counter, for cycles alone.

  // Held by a watchdog. Opening does not know of them, so a group can open and never run.
  int stolen_counters = 0;
  bool stolen_cycle_counter = false;

  // False on arm: an event that is disabled, with no enable_on_exec, is left out of the check
  // that a group fits.
  bool validates_disabled = true;
  unsigned max_precise_ip = 0;
  int too_precise_error = EOPNOTSUPP;  // AMD's is ENOENT.
  bool refuses_exclude_guest = false;
  bool needs_exclude_guest = false;  // Apple's does.
  int exclude_idle_error = 0;        // Arm's is EOPNOTSUPP. Others accept the bit, and ignore it.
  bool takes_extended_type = true;   // Arm's do not before Linux 6.6.
  bool has_slots = false;            // Then it has the top-down events of Ice Lake and later.
  bool user_reads = false;           // Whether the mapped page offers a counter index.
  bool cache_events = true;
  std::vector<std::uint64_t> missing;  // The PERF_COUNT_HW_* events that give ENOENT.
};

// Ways to break one rule of perf_event, to show that the contract suite notices.
enum class Defect : std::uint8_t {
  none,
  ignores_foreign_group_fd,
  accepts_member_as_leader,
  accepts_mismatched_member,
  accepts_pinned_member,
  accepts_unknown_event,
  msr_accepts_exclude_bits,
  unlimited_breakpoints,
  unlimited_group_size,
  truncates_short_reads,
  reverses_group_reads,
  members_ignore_leader,
  disabled_members_count,
  starts_before_exec,
  member_exec_starts_group,
  reset_clears_times,
  reset_clears_children,
  orphans_stay_off,
  loses_exited_children,
  single_reads_give_echild,
  dummy_does_not_help,
  counts_through_setuid,
  ignores_bound_cpu,
  ignores_exclude_kernel,
  accepts_oversized_group,
  never_rotates,
  hides_multiplexing,
  pinned_never_fails,
  maps_inherited_events,
  index_without_user_reads,
  mismatch_gives_enoent,
  starts_late,
  late_member_stops_group,
  refuses_sampling_member,
  failed_group_shows_time,
  counts_nothing,
  ignores_core_type,
  topdown_needs_no_leader,
  topdown_has_plain_index,
  odd_errors,
};

struct Machine {
  CpuSet cpus = CpuSet({0, 1, 2, 3});  // Every CPU that exists, offline or not.
  CpuSet offline;
  std::vector<Pmu> pmus;  // Software events, tracepoints and breakpoints are always there.
  // From Linux 6.2 on, for a time: a child's copy of a software-led group runs on any type of core.
  bool software_led_copies_run_anywhere = false;
  int breakpoint_slots = 4;

  int paranoid = 2;
  bool privileged = true;
  int seccomp_errno = 0;  // What every open fails with, if not 0.
  std::size_t descriptor_limit = 1 << 20;

  std::uint64_t rotation_ns = 4 * kMillisecond;
  // How long the calling thread runs as it starts one of its own events. Only its own events see
  // this time, so that it does not disturb a test's arithmetic.
  std::uint64_t start_ns = kMicrosecond;
  // How long events run within the exec of a setuid program before they are cut off.
  std::uint64_t setuid_exec_ns = 12 * kMicrosecond;
  std::uint64_t max_samples_per_second = 100'000;

  Defect defect = Defect::none;
};

// These agree with the sysfs of the machines in events/machines.hpp.
inline constexpr std::uint32_t kArmType = 8;
inline constexpr std::uint32_t kBigCoreType = PERF_TYPE_RAW;
inline constexpr std::uint32_t kSmallCoreType = 8;
inline constexpr std::uint32_t kMsrType = 10;
inline constexpr std::uint32_t kUncoreType = 20;

// Each of these has CPUs 0-3.
Machine machine_without_pmu();          // Only an msr PMU.
Machine x86_machine(int counters = 4);  // Those counters, a cycle counter, and an msr PMU.
Machine arm_machine();                  // 6 counters and a cycle counter; no cache events.
Machine hybrid_machine();               // 8 counters on CPUs 0-1 and 6 on CPUs 2-3.
Machine two_socket_machine();           // x86, and four uncore PMUs on CPUs 0 and 2.

Machine large_machine();  // x86 with CPUs 0-31, of which 5 is offline.

inline constexpr std::uint64_t kSlots = 0x400;
inline constexpr std::uint64_t kRetiring = 0x8000;  // The other fractions follow in steps of 0x100.

Pmu msr_pmu(std::uint32_t type = kMsrType);
Pmu uncore_pmu(std::uint32_t type, CpuSet cpumask, int counters = 4);

// How often something happens while a task runs, in user mode and in the kernel.
struct Amount {
  std::uint32_t type = 0;
  std::uint64_t config = 0;  // With no PMU type in its upper half. For a breakpoint, the address.
  std::uint64_t user = 0;
  std::uint64_t kernel = 0;
};
using Work = std::vector<Amount>;

inline Amount cycles(std::uint64_t user, std::uint64_t kernel = 0) {
  return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, user, kernel};
}
inline Amount instructions(std::uint64_t user, std::uint64_t kernel = 0) {
  return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, user, kernel};
}
inline Amount page_faults(std::uint64_t user, std::uint64_t kernel = 0) {
  return {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, user, kernel};
}
inline Amount context_switches(std::uint64_t count) {
  return {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 0, count};
}
inline Amount migrations(std::uint64_t count) {
  return {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, 0, count};
}
inline Amount tracepoint_hits(std::uint64_t id, std::uint64_t count) {
  return {PERF_TYPE_TRACEPOINT, id, 0, count};
}

}  // namespace forge_stat::fake
