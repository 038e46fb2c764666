#pragma once

#include <memory>
#include <span>
#include <string>

#include "count/target.hpp"
#include "events/event.hpp"
#include "kernel/usage.hpp"
#include "kernel/workload.hpp"

namespace forge_stat::impl {

// Reads the running totals behind the tool events, for the same tasks or CPUs as the kernel counts.
class UsageSource {
 public:
  UsageSource() = default;
  UsageSource(const UsageSource&) = delete;
  UsageSource& operator=(const UsageSource&) = delete;
  virtual ~UsageSource() = default;

  // Updates the total of each spot, and leaves alone that of a task that is gone. A source that
  // knows only the sum keeps it in the first.
  virtual void read(std::span<Usage> totals) = 0;

  // True if a task's total is lost when it exits, so that it must be read now and then.
  [[nodiscard]] virtual bool needs_polling() const { return false; }
};

// Why a tool event has no true source for this target. Empty if it has one.
std::string why_unmeasurable(Tool tool, const Target& target, const std::string& cgroup,
                             const Roots& roots);

bool measures_switches(const Target& target);

// A command and all its descendants. `thorough` is as for Workload::usage.
std::unique_ptr<UsageSource> command_usage(const Workload& workload, bool thorough);

std::unique_ptr<UsageSource> cgroup_usage(const Roots& roots, const std::string& cgroup);

// Any other target, a command without its descendants included.
std::unique_ptr<UsageSource> target_usage(const Roots& roots, const Target& target,
                                          std::span<const Spot> spots, bool with_switches);

}  // namespace forge_stat::impl
