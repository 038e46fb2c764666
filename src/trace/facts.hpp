#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "result/diagnostic.hpp"
#include "result/machine_info.hpp"

namespace forge_stat::trace {

// What an importer or a live capture knows about a trace besides its records.
struct TraceFacts {
  struct Event {
    std::optional<std::uint64_t> count;  // The counter's own total. Live only.
    std::string unit;                    // Of `count`: "ns" for clocks and sched_stat_runtime.
    // Empty if records were lost and the trace does not say of which events.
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

  std::vector<Event> events;  // By EventType::index. Events past its end have the defaults.
  std::optional<Window> window;
  std::uint64_t lost = 0;    // The total over all events.
  bool hides_loss = false;   // The loss is unknown, as in text without PERF_RECORD_LOST lines.
  bool hides_pids = false;   // The samples have thread ids but no process ids.
  bool hides_times = false;  // Samples have no times, or ones that must not be used.
  bool truncated = false;    // The file was cut short, or --record reached its cap or a full disk.
  Names without_fields;      // The tracepoints for which a text names no fields.
  std::vector<std::int32_t> kernel_threads;  // Their pids, if the source lists them.
  std::string architecture;                  // As uname names it, if a file says.
  MachineInfo machine;                       // Where a file was recorded, as far as it says.
  std::uint64_t written_ns = 0;              // When perf.data was, on the wall clock, or 0.
  Diagnostics diagnostics;                   // Truncation and loss are warnings.
};

}  // namespace forge_stat::trace
