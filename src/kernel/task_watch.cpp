#include "kernel/task_watch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

namespace forge_stat::kernel {
namespace {

constexpr unsigned kPidfdThread = O_EXCL;  // PIDFD_THREAD, since Linux 6.9.

}  // namespace

TaskWatch::TaskWatch(std::span<const pid_t> ids, bool threads) : threads_(threads) {
  for (const pid_t id : ids) {
    const Reading<TaskStat> stat = procfs_.thread(id);
    stat.throw_if_failed("cannot watch the target");
    if (stat) waiting_.push_back({id, stat->started});
  }
}

bool TaskWatch::all_gone() {
  while (!waiting_.empty() && is_gone(waiting_.back())) {
    waiting_.pop_back();
    pidfd_.reset();
  }
  return waiting_.empty();
}

bool TaskWatch::is_gone(const Task& task) {
  if (!pidfd_) {
    pidfd_.reset(static_cast<int>(syscall(SYS_pidfd_open, task.id, threads_ ? kPidfdThread : 0)));
  }
  pollfd exited{pidfd_.get(), POLLIN, 0};
  if (pidfd_ && poll(&exited, 1, 0) > 0) return true;
  const auto stat = procfs_.thread(task.id);
  if (!stat) return stat.gone();
  if (stat->started != task.started) return true;
  if (!stat->exiting) return false;
  // A process lives on without its main thread.
  return threads_ || (!pidfd_ && stat->has_finished());
}

}  // namespace forge_stat::kernel
