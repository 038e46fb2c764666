#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <vector>

#include "base/roots.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::attach {

// The tasks or CPUs that are counted or sampled.
struct Target {
  enum class Kind : std::uint8_t { command, calling_thread, processes, threads, cpus };

  Kind kind = Kind::command;
  std::vector<pid_t> ids;  // Of the processes or threads, or of the command once it is forked.
  CpuSet cpus;
  bool inherit = true;    // Also count the threads and processes that these tasks go on to start.
  bool children = false;  // For processes: also count the descendants that they have already.
  bool per_location = false;  // Results are wanted for each thread or CPU, not only for their sum.
  bool whole_run = true;      // Counting is on for the command's whole life.
  bool skip_inaccessible = false;  // Leave out tasks that are gone or forbidden, rather than fail.
  bool user_space_reads = false;   // Read the calling thread's counters with rdpmc, if allowed.
  bool per_task = false;           // For a command: each task reports its own counts as it exits.
  bool by_samples = false;         // With per_task, where the kernel writes no such report.

  [[nodiscard]] bool counts_cpus() const { return kind == Kind::cpus; }
  [[nodiscard]] bool has_running_tasks() const {
    return kind == Kind::processes || kind == Kind::threads;
  }
};

// The children that these processes have at this moment, leaving out forge-stat itself.
std::vector<pid_t> children_of(std::span<const pid_t> processes, const Roots& roots);

// The target's ids, and with `children` the descendants that they have at this moment.
std::vector<pid_t> tasks_of(const Target& target, const Roots& roots);

// The target's threads or CPUs, sorted. For processes, the threads that they have at this moment.
std::vector<kernel::Location> locations_of(const Target& target, const Roots& roots);

// How many of `now` are not among `before`, which is sorted.
std::size_t count_new_threads(const std::vector<kernel::Location>& before,
                              const std::vector<kernel::Location>& now);

// Throws Error if a task does not exist or a CPU is not online. A thread id given for a process is
// replaced by the id of its process, and repeats are dropped.
void validate(Target& target, const Roots& roots);

}  // namespace forge_stat::attach
