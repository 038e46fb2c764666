#include "kernel/exec_watch.hpp"

#include <unistd.h>

#include "kernel/procfs.hpp"

namespace forge_stat::impl {
namespace {

bool has_mixed_ids(const Procfs& procfs, pid_t pid) {
  for (const char* key : {"Uid", "Gid"}) {
    const auto real = procfs.status(pid, key, 0);
    const auto saved = procfs.status(pid, key, 2);
    if (real && saved && real != saved) return true;
  }
  return false;
}

}  // namespace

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
    stopped_ = procfs.owner(pid_) != geteuid() || has_mixed_ids(procfs, pid_);
  } else if (geteuid() != 0) {
    // It may have finished before we looked. Only an exec can have given it another identity.
    const auto user = procfs.status(pid_, "Uid");
    stopped_ = (user && *user != getuid()) || has_mixed_ids(procfs, pid_);
  }
}

}  // namespace forge_stat::impl
