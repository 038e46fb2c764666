#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <optional>

#include "base/fd.hpp"

namespace forge_stat::impl {

struct Interruption {
  int signal = 0;
  bool from_terminal = false;  // Then the whole foreground process group has had it.
};

// Makes this process fit to supervise a command, and remembers how it was before so that the
// command can start that way: signals arrive on a descriptor, orphans are adopted so that their
// time is not lost, and the descriptor limit is as high as it may be.
class ProcessState {
 public:
  ProcessState();
  ProcessState(const ProcessState&) = delete;
  ProcessState& operator=(const ProcessState&) = delete;
  ~ProcessState();

  // From here on, signals wait to be taken. Until then they end the process as usual.
  void hold_signals();

  // From here on children read /dev/null, and write to it too unless `keep_output`.
  void detach_children(bool keep_output);

  // Gives a child the state that it should start with. Safe between fork and exec.
  void hand_to_child() const noexcept;

  // Readable when a child has changed state or someone wants us to stop.
  [[nodiscard]] int signal_fd() const { return signals_.get(); }

  // The next pending request to stop. Other signals are discarded on the way.
  std::optional<Interruption> take_interruption();

  // A shell starts its background jobs this way, and the command inherits it.
  [[nodiscard]] static bool ignores(int signal);

 private:
  void restore() const noexcept;

  std::array<Fd, 3> standard_stand_ins_;
  sigset_t handled_{};
  sigset_t mask_{};
  struct sigaction on_child_{};
  rlimit descriptors_{};
  Fd signals_;
  Fd null_device_;
  int detached_streams_ = 0;  // Counted from standard input.
};

// While this lives, orphans pass us by. What they start later can then never be adopted, and so be
// taken for a descendant of the command.
class NoAdoption {
 public:
  NoAdoption();
  NoAdoption(const NoAdoption&) = delete;
  NoAdoption& operator=(const NoAdoption&) = delete;
  ~NoAdoption();
};

}  // namespace forge_stat::impl
