#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.hpp"
#include "session/spec.hpp"

namespace forge_stat::session {

// The moments at which a run has something to do, on the monotonic clock.
struct Schedule {
  static constexpr std::uint64_t kNever = UINT64_MAX;

  std::uint64_t origin = 0;  // Intervals and the timeout count from the end of the delay.
  std::uint64_t interval = 0;
  std::uint64_t enable_at = kNever;
  std::uint64_t tick_at = kNever;
  std::uint64_t stop_at = kNever;
  std::uint64_t poll_at = kNever;

  static Schedule from(std::uint64_t start, const WindowOptions& window) {
    Schedule schedule{.origin = start + window.delay, .interval = window.interval};
    if (window.delay > 0) schedule.enable_at = schedule.origin;
    if (window.interval > 0) schedule.tick_at = schedule.origin + window.interval;
    if (window.timeout > 0) schedule.stop_at = schedule.origin + window.timeout;
    return schedule;
  }

  [[nodiscard]] std::uint64_t next() const {
    return std::min({enable_at, tick_at, stop_at, poll_at});
  }

  // Ticks stay on the grid, so they never drift. Those that we were too late for are skipped.
  void ticked(std::uint64_t now) { tick_at = now + interval - (now - origin) % interval; }

  // Polling follows /proc's own 10 ms, unless that would take more than 2% of a CPU.
  void polled(std::uint64_t now, std::uint64_t cost) {
    poll_at = now + std::max(10 * kMillisecond, 50 * cost);
  }
};

}  // namespace forge_stat::session
