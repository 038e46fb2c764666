#pragma once

#include <map>
#include <vector>

#include "events/probe_points.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::attach {

// Keeps one disabled descriptor open for each software event and tracepoint. The kernel switches
// such an event on machine-wide at its first open and off at its last close, which takes up to
// 75 ms. With these held, repeated runs never wait for that.
class WarmEvents {
 public:
  explicit WarmEvents(kernel::Kernel& kernel) : kernel_(&kernel) {}
  WarmEvents(WarmEvents&&) noexcept = default;

  ~WarmEvents() {
    std::vector<int> slow;
    for (auto& [event, fd] : held_) {
      if (event.first != PERF_TYPE_TRACEPOINT) continue;
      // A probe point cannot be removed until it is closed.
      const events::ProbePoints* points = events::active_probe_points;
      if (points == nullptr || !points->owns(event.second)) slow.push_back(fd.release());
    }
    if (!slow.empty()) kernel_->close_in_background(slow);
  }

  void keep(const perf_event_attr& attr, kernel::EventFd fd) {
    if (attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT) return;
    held_.try_emplace({attr.type, attr.config}, std::move(fd));
  }

 private:
  kernel::Kernel* kernel_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, kernel::EventFd> held_;  // By type and config.
};

}  // namespace forge_stat::attach
