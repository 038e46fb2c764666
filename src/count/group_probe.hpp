#pragma once

#include <optional>
#include <span>
#include <vector>

#include "count/plan.hpp"

namespace forge_stat::count {

// Opens a group on our own thread, to learn whether the kernel accepts it and the PMU has room. It
// is pinned, so that it outranks other programs' multiplexed events: if it does not run now, it
// never will. It holds its counters for as long as it lives.
class GroupProbe {
 public:
  // Opens members until one is refused.
  GroupProbe(kernel::Kernel& kernel, const Plan& plan, const KernelGroup& group);

  [[nodiscard]] std::size_t accepted() const { return accepted_; }
  [[nodiscard]] int error() const { return error_; }

  // Whether it gets counters. Empty if we cannot tell, as when we may not run on its type of core.
  std::optional<bool> runs();

 private:
  kernel::Kernel* kernel_;
  CpuSet cores_;
  std::vector<kernel::EventFd> fds_;
  std::size_t accepted_ = 0;
  int error_ = 0;
};

// Whether these groups of the plan's events all open, and find room on their PMUs at once.
bool run_together(kernel::Kernel& kernel, const Plan& plan, std::span<const KernelGroup> groups);

// Whether the plan's groups are known to need more counters than there are.
bool will_multiplex(kernel::Kernel& kernel, const Plan& plan);

}  // namespace forge_stat::count
