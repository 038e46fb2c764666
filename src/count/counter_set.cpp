#include "count/counter_set.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace forge_stat::count {

perf_event_attr with_timed_records(perf_event_attr attr) {
  attr.sample_type = PERF_SAMPLE_TIME;
  attr.sample_id_all = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

bool has_hits_to_sample(const perf_event_attr& attr) {
  if (attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT) return true;
  return attr.type == PERF_TYPE_SOFTWARE && attr.config != PERF_COUNT_SW_CPU_CLOCK &&
         attr.config != PERF_COUNT_SW_TASK_CLOCK;
}

// Members that outlive their leader become groups of their own, and start counting.
OpenGroup::~OpenGroup() {
  while (!fds.empty()) fds.pop_back();
}

// Only leaders are enabled and disabled. A reference clock is opened before its groups, so in this
// order it is enabled after them and disabled before them.
void CounterSet::enable() noexcept {
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    if (!std::exchange(group->starts_on_exec, false)) {
      control(*group, kernel::Control::enable);
    }
  }
}

void CounterSet::disable() noexcept {
  for (OpenGroup& group : groups) control(group, kernel::Control::disable);
}

// A group that was never enabled would read as a true zero.
void CounterSet::control(OpenGroup& group, kernel::Control request) noexcept {
  if (const int error = kernel->control(group.leader(), request)) [[unlikely]] {
    group.control_error = error;
    any_control_failed = true;
  }
}

ssize_t CounterSet::retry_read(kernel::Kernel& kernel, const OpenGroup& group,
                               std::span<std::uint64_t> words) noexcept {
  constexpr std::uint64_t kPatienceNs = kSecond;
  const std::uint64_t deadline = monotonic_ns() + kPatienceNs;
  ssize_t got = -ECHILD;
  // Sleeping lets the child finish, if it was waiting for this CPU.
  for (std::uint64_t pause = 10 * kMicrosecond; got == -ECHILD && monotonic_ns() < deadline;
       pause = std::min(2 * pause, kMillisecond / 2)) {
    sleep_ns(pause);
    got = kernel.read(group.leader(), words);
  }
  return got;
}

}  // namespace forge_stat::count
