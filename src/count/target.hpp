#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/roots.hpp"
#include "kernel/procfs.hpp"

namespace forge_stat::impl {

// What is counted.
struct Target {
  enum class Kind : std::uint8_t { command, calling_thread, processes, threads, cpus };

  Kind kind = Kind::command;
  std::vector<pid_t> ids;  // Of the processes or threads, or of the command once it is forked.
  CpuSet cpus;
  bool inherit = true;    // Also count the threads and processes that these tasks go on to start.
  bool per_spot = false;  // Results are wanted for each thread or CPU, not only for their sum.
  bool whole_run = true;  // The window is the command's whole life.
  bool skip_inaccessible =
      false;  // Leave out processes that are gone or off limits, rather than fail.

  bool user_space_reads = false;  // For the calling thread: use them if the kernel allows.

  [[nodiscard]] bool counts_cpus() const { return kind == Kind::cpus; }
};

// One independent part of a target: a thread, or a CPU.
struct Spot {
  pid_t tid = -1;
  int cpu = -1;

  auto operator<=>(const Spot&) const = default;
};

// The spots of any target but processes.
std::vector<Spot> spots_of(const Target& target);

// The threads that the target's processes have at this moment, sorted.
std::vector<Spot> threads_of(const Target& target, const Procfs& procfs);

// How many of `now` are not among `before`, which is sorted.
std::size_t newcomers(const std::vector<Spot>& before, const std::vector<Spot>& now);

// Throws Error if a task does not exist or a CPU is not online. A thread id given for a process is
// replaced by the id of its process, and repeats are dropped.
void validate(Target& target, const Roots& roots);

}  // namespace forge_stat::impl
