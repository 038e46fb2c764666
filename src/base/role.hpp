#pragma once

#include <cstdint>

namespace forge_stat::impl {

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
};

}  // namespace forge_stat::impl
