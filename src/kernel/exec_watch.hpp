#pragma once

#include <sys/types.h>

#include "kernel/kernel.hpp"

namespace forge_stat::impl {

// Notices that a process has run a setuid or unreadable program. The kernel then detaches all its
// events without any error, exactly as if it had exited: the sign is a hang-up from a live process.
class ExecWatch {
 public:
  ExecWatch(Kernel& kernel, pid_t pid);

  // To be polled until hung_up() has been called. -1 if there is nothing to wait for.
  [[nodiscard]] int fd() const { return waiting_ ? event_.get() : -1; }

  // Call this before the process is reaped.
  void hung_up();

  [[nodiscard]] bool counting_stopped() const { return stopped_; }

 private:
  pid_t pid_;
  EventFd event_;
  EventMapping page_;  // Without a mapping, poll reports a hang-up at once.
  bool waiting_ = false;
  bool stopped_ = false;
};

}  // namespace forge_stat::impl
