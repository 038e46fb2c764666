#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <vector>

#include "base/fd.hpp"
#include "kernel/procfs.hpp"

namespace forge_stat::kernel {

// Tells when some processes or threads, which need not be our children, have all exited.
class TaskWatch {
 public:
  TaskWatch(std::span<const pid_t> ids, bool threads);

  bool all_gone();

  // Becomes readable when a task may have exited. May be -1.
  [[nodiscard]] int fd() const { return pidfd_.get(); }

  // True if fd() cannot be relied on, so that all_gone() must also be asked now and then.
  [[nodiscard]] bool needs_polling() const { return threads_ || !pidfd_; }

 private:
  struct Task {
    pid_t id;
    std::uint64_t started;
  };

  bool is_gone(const Task& task);

  Procfs procfs_{"/proc"};
  bool threads_;
  std::vector<Task> waiting_;  // Only the last is watched: the others matter once it is gone.
  Fd pidfd_;
};

}  // namespace forge_stat::kernel
