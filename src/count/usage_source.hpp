#pragma once

#include <functional>
#include <span>
#include <string>

#include "attach/target.hpp"
#include "base/reading.hpp"
#include "kernel/usage.hpp"
#include "kernel/workload.hpp"

namespace forge_stat::count {

// Reads the running totals behind the tool events, for the same tasks or CPUs as the kernel counts.
struct UsageSource {
  // Reads the total of each thread or CPU. A source that knows only the sum stores it in the first.
  std::function<void(std::span<Reading<kernel::Usage>> totals)> read;
  bool needs_polling = false;  // A task's total is lost when it exits.
};

// A command and all its descendants. `detailed` is as for Workload::usage.
UsageSource command_usage(const kernel::Workload& workload, bool detailed);

UsageSource cgroup_usage(const Roots& roots, const std::string& cgroup);

// Processes that are not our children, and the descendants that they start from now on: the same
// tasks that inherited events count. A process takes its times with it when it is reaped outside
// the tree, so what it used since the last read is then lost.
UsageSource process_tree_usage(const Roots& roots, const attach::Target& target);

// Picks the source for a target, unless that is a command with its descendants.
UsageSource target_usage(const Roots& roots, const attach::Target& target,
                         std::span<const kernel::Location> locations, bool with_switches);

}  // namespace forge_stat::count
