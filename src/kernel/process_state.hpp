#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <optional>

#include "base/fd.hpp"

namespace forge_stat::kernel {

struct Interruption {
  int signal = 0;
  bool from_terminal = false;  // Then the whole foreground process group has had it.
};

// Prepares this process to supervise a command: signals arrive on a descriptor, we are a subreaper
// so that the CPU time of orphans is not lost, and the descriptor limit is raised. It remembers the
// earlier state, which the command starts with.
class ProcessState {
 public:
  ProcessState();
  ~ProcessState();

  // Blocks the signals, so that they wait for take_interruption(). Until then they act as usual.
  void hold_signals();

  // From here on children read /dev/null, and write to it too unless `keep_output`.
  void detach_children(bool keep_output);
  // These take the place of /dev/null. An empty descriptor puts it back.
  void give_input(Fd input) { given_[0] = std::move(input); }
  void give_output(Fd output) { given_[1] = std::move(output); }

  // Gives a child the state that it should start with. Safe between fork and exec.
  void hand_to_child() const noexcept;

  // Readable when a child has changed state or someone wants us to stop.
  [[nodiscard]] int signal_fd() const { return signals_.get(); }

  // The next pending request to stop. Other signals are discarded on the way.
  std::optional<Interruption> take_interruption();

  // Whether we inherited the signal as ignored, as the background jobs of a shell do.
  [[nodiscard]] static bool ignores(int signal);

 private:
  void restore() const noexcept;

  std::array<Fd, 3> stdio_placeholders_;
  sigset_t handled_{};
  sigset_t mask_{};
  struct sigaction on_child_{};
  rlimit descriptors_{};
  Fd signals_;
  Fd null_device_;
  std::array<Fd, 3> given_;
  int detached_streams_ = 0;  // How many of descriptors 0, 1 and 2 a child gets /dev/null for.
};

// Stops us being a subreaper for as long as it lives. Orphans of a --pre or --post hook then go to
// init, and are never mistaken for descendants of the command.
class SubreaperPause {
 public:
  SubreaperPause();
  SubreaperPause(const SubreaperPause&) = delete;
  SubreaperPause& operator=(const SubreaperPause&) = delete;
  ~SubreaperPause();
};

}  // namespace forge_stat::kernel
