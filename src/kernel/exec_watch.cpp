#include "kernel/exec_watch.hpp"

#include <unistd.h>

#include "kernel/procfs.hpp"

namespace forge_stat::kernel {

ExecWatch::ExecWatch(Kernel& kernel, pid_t pid) : pid_(pid), event_(kernel, dummy_attr(), {pid}) {
  if (event_) page_ = EventMapping(kernel, event_.get(), getpagesize());
  waiting_ = page_.address() != nullptr;
}

void ExecWatch::hung_up() {
  waiting_ = false;
  const Procfs procfs("/proc");
  const auto stat = procfs.thread(pid_);
  if (!stat) return;
  if (!stat->exiting) {
    // The other way to get here is an ordinary exec by a thread that is not the main one.
    stopped_ = procfs.owner(pid_) != geteuid() || procfs.changed_identity(pid_);
  } else if (geteuid() != 0) {
    // It may have finished before we looked. Only an exec can have given it another identity.
    stopped_ = procfs.changed_identity(pid_, getuid());
  }
}

}  // namespace forge_stat::kernel
