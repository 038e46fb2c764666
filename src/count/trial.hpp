#pragma once

#include <optional>
#include <span>
#include <vector>

#include "count/plan.hpp"

namespace forge_stat::impl {

// A group opened on ourselves, to learn whether the kernel accepts it and the PMU can hold it.
// It is pinned, so that it outranks other programs' multiplexed events: if it does not run now, it
// never will. It keeps its counters for as long as it lives.
class Trial {
 public:
  // Opens members until one is refused.
  Trial(Kernel& kernel, const Plan& plan, const KernelGroup& group);

  [[nodiscard]] std::size_t accepted() const { return fds_.size(); }
  [[nodiscard]] int error() const { return error_; }

  // Nothing if that cannot be found out, as when we may not run on the group's type of core.
  std::optional<bool> runs();

 private:
  Kernel* kernel_;
  CpuSet cores_;
  std::vector<EventFd> fds_;
  int error_ = 0;
};

// Whether these groups of the plan's events all open, and find room on their PMUs at once.
bool run_together(Kernel& kernel, const Plan& plan, std::span<const KernelGroup> groups);

// Whether the plan's groups are known to need more counters than there are.
bool will_multiplex(Kernel& kernel, const Plan& plan);

}  // namespace forge_stat::impl
