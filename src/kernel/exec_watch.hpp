#pragma once

#include <sys/types.h>
#include <string>

#include "base/reading.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::kernel {

inline constexpr const char* kCutShort =
    "the kernel stopped counting at the exec of a setuid, setgid or unreadable program; run "
    "forge-stat as that program's owner, or count the CPUs with -a";

// Detects that a process has run a setuid or unreadable program. The kernel then detaches all its
// events without an error, as if it had exited, so the sign is a hang-up while the process lives.
class ExecWatch {
 public:
  ExecWatch(Kernel& kernel, pid_t pid);

  // The descriptor to poll, or -1 if there is none or hung_up() has been called.
  [[nodiscard]] int fd() const { return waiting_ ? event_.get() : -1; }

  // Call this when poll reports a hang-up, and before the process is reaped.
  void hung_up();

  [[nodiscard]] bool counting_stopped() const { return stopped_; }
  // Why we cannot tell whether it stopped, as of now. Empty if we can.
  [[nodiscard]] std::string doubt() const;
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  Reading<bool> runs_as_another() const;

  pid_t pid_;
  EventFd event_;
  EventMapping page_;  // Without a mapping, poll reports a hang-up at once.
  bool waiting_ = false;
  bool stopped_ = false;
  std::uint64_t hung_up_at_ = 0;
  const char* unreadable_ = nullptr;  // Why the hang-up could not be explained.
};

}  // namespace forge_stat::kernel
