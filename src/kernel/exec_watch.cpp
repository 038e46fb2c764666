#include "kernel/exec_watch.hpp"

#include <unistd.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "kernel/procfs.hpp"

namespace forge_stat::kernel {

ExecWatch::ExecWatch(Kernel& kernel, pid_t pid) : pid_(pid), event_(kernel, dummy_attr(), {pid}) {
  if (event_) page_ = EventMapping(kernel, event_.get(), getpagesize());
  waiting_ = page_.address() != nullptr;
}

Reading<bool> ExecWatch::runs_as_another() const {
  const Procfs procfs("/proc");
  const Reading<TaskStat> stat = procfs.thread(pid_);
  if (!stat) return stat.failure();
  // It may have finished before we looked. Only an exec can have given it another identity.
  if (stat->exiting) return geteuid() == 0 ? false : procfs.changed_identity(pid_, getuid());
  // The other way to get here is an ordinary exec by a thread that is not the main one.
  const Reading<uid_t> owner = procfs.owner(pid_);
  if (!owner) return owner.failure();
  return *owner != geteuid() ? true : procfs.changed_identity(pid_);
}

void ExecWatch::hung_up() {
  waiting_ = false;
  hung_up_at_ = monotonic_ns();
  const Reading<bool> stopped = runs_as_another();
  stopped_ = stopped && *stopped;
  if (stopped.failed()) unreadable_ = stopped.failure().reason;
}

std::string ExecWatch::doubt() const {
  // A task that is gone, or that we may not watch, is not being counted either.
  const int error = event_.error();
  if (error == ESRCH || is_permission_error(error)) return "";
  if (error != 0)
    return fmt::format("the event that watches for it failed ({})", errno_text(error));
  if (page_.error() != 0) return "no more memory may be locked (ulimit -l)";
  // If the run ends right after the hang-up, that was an ordinary exit.
  const bool went_on = monotonic_ns() - hung_up_at_ > 100 * kMillisecond;
  return unreadable_ != nullptr && went_on ? unreadable_ : "";
}

}  // namespace forge_stat::kernel
