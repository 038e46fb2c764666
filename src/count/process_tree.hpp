#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernel/procfs.hpp"
#include "kernel/usage.hpp"

namespace forge_stat::count {

// The CPU time of processes that are not our children, and of the descendants that they start from
// now on: the same tasks that inherited events count. A process takes its times with it when it is
// reaped outside the tree, so what it used since the last read() is then lost.
class ProcessTree {
 public:
  ProcessTree(const std::string& procfs, std::span<const pid_t> roots);

  // A running total. It allocates only when the tree outgrows kExpectedSize.
  kernel::Usage read();

 private:
  static constexpr std::size_t kExpectedSize = 256;

  struct Process {
    pid_t pid = 0;
    kernel::TaskStat stat;
    // Processes that were there before us are not counted. They are followed all the same, because
    // their time turns up in their parent's when it reaps them.
    bool counted = true;
  };

  static const Process* find(const std::vector<Process>& processes, pid_t pid);
  [[nodiscard]] std::optional<kernel::TaskStat> stat_of(pid_t pid) const;
  void add_descendants(bool first_time);
  void account_for(const Process& gone);

  kernel::Procfs procfs_;
  std::vector<Process> known_;
  std::vector<Process> before_;
  std::vector<pid_t> children_;
  kernel::Usage
      departed_;           // Of counted processes whose time no process in the tree has taken over.
  kernel::Usage foreign_;  // Of uncounted processes whose time a counted one has taken over.
};

}  // namespace forge_stat::count
