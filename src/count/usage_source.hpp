#pragma once

#include <functional>
#include <span>
#include <string>

#include "attach/target.hpp"
#include "kernel/usage.hpp"
#include "kernel/workload.hpp"

namespace forge_stat::count {

// Reads the running totals behind the tool events, for the same tasks or CPUs as the kernel counts.
struct UsageSource {
  // Updates the total of each thread or CPU, and leaves that of a task that is gone. A source that
  // knows only the sum stores it in the first.
  std::function<void(std::span<kernel::Usage> totals)> read;
  bool needs_polling = false;  // A task's total is lost when it exits.
};

// A command and all its descendants. `detailed` is as for Workload::usage.
UsageSource command_usage(const kernel::Workload& workload, bool detailed);

UsageSource cgroup_usage(const Roots& roots, const std::string& cgroup);

// Any other target, a command without its descendants included.
UsageSource target_usage(const Roots& roots, const attach::Target& target,
                         std::span<const kernel::Location> locations, bool with_switches);

}  // namespace forge_stat::count
