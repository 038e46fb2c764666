#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "base/reading.hpp"
#include "kernel/executable.hpp"
#include "kernel/process_state.hpp"
#include "kernel/reaper.hpp"
#include "kernel/usage.hpp"

namespace forge_stat::kernel {

// One run of a command: a child that waits, just short of exec, while events are opened on it.
// If it is never released it exits without running anything.
class Workload {
 public:
  // Until its exec the child normally shares our memory, which is much faster than a fork. But its
  // max_rss then starts from our own size, so `measures_max_rss` makes it a real fork.
  Workload(const Executable& program, const ProcessState& state, bool measures_max_rss = false);
  ~Workload();

  [[nodiscard]] pid_t pid() const { return reaper_->child(); }

  // Lets the child go on to its exec.
  void release();

  // Blocks until the exec has happened or failed. The wake-up may cost the command a switch.
  void wait_for_exec();

  // The moment just before exec, once the child has got that far.
  [[nodiscard]] std::optional<std::uint64_t> exec_ns() const;

  // The size of our own memory in the child, which its max_rss can never be below.
  [[nodiscard]] std::uint64_t rss_before_exec() const;

  // Whether the command has ended. Until reap(), /proc still describes it. Adopted orphans that
  // have ended are collected on the way.
  bool ended() { return reaper_->ended(); }

  // Collects the command, once it has ended.
  void reap() { reaper_->reap(); }

  // The exit status as a shell gives it, once reaped. Throws LaunchError if the exec failed.
  [[nodiscard]] std::optional<int> status() const;

  // Passes on a request to stop, unless the command has had it already.
  void forward(const Interruption& interruption) const;

  // SIGTERM, then SIGKILL if that has not ended it within two seconds.
  void terminate();

  // What the command and all its descendants, dead or alive, have used since the exec. For live
  // ones, context switches and memory are read only if `detailed`.
  Reading<Usage> usage(bool detailed = false) const;
  // The names of the orphans that are still alive, once the command is reaped.
  [[nodiscard]] std::vector<std::string> left_running() const;

 private:
  struct Handoff;
  struct Unmap {
    void operator()(Handoff* handoff) const;
  };

  static int run_child(void* handoff);

  const Executable& program_;
  std::vector<const char*> shell_and_argv_;
  std::unique_ptr<Handoff, Unmap> handoff_;
  Fd gate_;
  std::optional<Reaper> reaper_;
  bool released_ = false;
};

}  // namespace forge_stat::kernel
