#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace forge_stat::inline result {

// Events that we measure ourselves. They have no attr, so they can never end up as a group_fd.
enum class Tool : std::uint8_t { duration_time, user_time, system_time, max_rss };

// What an event measures, however it was spelled. Derived columns pair events by role.
enum class Role : std::uint8_t {
  other,
  clock,  // task-clock and cpu-clock: nanoseconds, shown as milliseconds.
  context_switches,
  cycles,
  instructions,
  stalled_frontend,
  stalled_backend,
  branches,
  branch_misses,
  cache_references,
  cache_misses,
  l1d_loads,
  l1d_load_misses,
  l1i_loads,
  l1i_load_misses,
  llc_loads,
  llc_load_misses,
  dtlb_loads,
  dtlb_load_misses,
  itlb_loads,
  itlb_load_misses,
  calls,  // Of a marked region.
};

// Which event a count is of. Code compares keys, and only reports show a label.
struct EventKey {
  std::string name;  // As typed, with any modifier that a fallback added.
  std::string pmu;   // Only where the event has a row for each of its PMUs.
  std::optional<Tool> tool;

  // The kernel divides CPU time into user and system time by sampling at its tick.
  [[nodiscard]] bool is_sampled_time() const {
    return tool == Tool::user_time || tool == Tool::system_time;
  }
  [[nodiscard]] std::string label() const { return pmu.empty() ? name : name + " [" + pmu + "]"; }
};

}  // namespace forge_stat::inline result
