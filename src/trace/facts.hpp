#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "result/diagnostic.hpp"
#include "result/machine_info.hpp"

namespace forge_stat::impl {

// What a source knows about a trace besides its records.
struct TraceFacts {
  struct Event {
    std::optional<std::uint64_t> count;  // The counter's own total. Live only.
    std::string unit;                    // Of that: "ns" for clocks and for sched_stat_runtime.
    // Nothing if records were lost and the trace does not say whose they were.
    std::optional<std::uint64_t> lost = 0;
    std::string unsupported;  // Why it could not be sampled.
    std::uint64_t enabled_ns = 0;
    std::uint64_t running_ns = 0;  // Less than enabled_ns if it had to share a counter.
  };

  // Live only: from the first enable to the last disable, on the records' clock, and how much of
  // that time sampling was on.
  struct Window {
    std::uint64_t start_ns = 0;
    std::uint64_t end_ns = 0;
    std::uint64_t enabled_ns = 0;
  };

  std::vector<Event> events;  // By EventType::index. May be shorter: the rest have the defaults.
  std::optional<Window> window;
  std::uint64_t lost = 0;   // In all, each lost record counted once.
  bool hides_loss = false;  // Text does, unless it has PERF_RECORD_LOST lines.
  bool hides_pids = false;  // Its samples give only their threads' ids.
  bool truncated = false;   // The file was cut short, or --record reached its cap or a full disk.
  std::vector<std::int32_t> kernel_threads;  // The pids that are known to be, if the source says.
  MachineInfo machine;                       // Where a file was recorded, as far as it says.
  Diagnostics diagnostics;                   // Truncation and loss are flaws.
};

}  // namespace forge_stat::impl
