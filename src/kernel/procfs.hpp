#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "base/reading.hpp"
#include "kernel/usage.hpp"

namespace forge_stat::kernel {

// From a task's stat file.
struct TaskStat {
  pid_t parent = 0;
  std::uint64_t started = 0;  // Tells a task from a later one with the same id.
  Usage own;
  Usage reaped;  // Of the children that the process has waited for.
  std::uint64_t threads = 1;

  bool exiting = false;
  bool ignores_sigchld = false;  // Then its children's times are never added to it.
  bool kernel_thread = false;

  [[nodiscard]] Usage with_reaped() const { return Usage(own) += reaped; }
  [[nodiscard]] bool has_finished() const { return exiting && threads <= 1; }
};

// /proc gives times in these ticks, which last 10 ms.
std::uint64_t ticks_to_ns(std::uint64_t ticks);

// Reads /proc, where a task may vanish at any moment. Apart from comm(), nothing here allocates
// unless a list outgrows its capacity.
class Procfs {
 public:
  explicit Procfs(const std::string& root);

  // A process's own times come from its CPU clocks.
  Reading<TaskStat> process(pid_t pid) const;
  Reading<TaskStat> thread(pid_t tid) const;
  // "?" if it cannot be read.
  [[nodiscard]] std::string comm(pid_t tid) const;
  // A number from a task's status file, such as "Tgid". Nothing if it has no such line.
  Reading<std::optional<std::uint64_t>> status(pid_t tid, std::string_view key) const;
  // Whether its real and saved user or group ids differ, or its real user is not `user`, if given.
  Reading<bool> changed_identity(pid_t pid, std::optional<uid_t> user = {}) const;
  // One thread's context switches, voluntary and involuntary.
  Reading<std::uint64_t> switches(pid_t tid) const;
  // Who owns a task's files: its effective user, or root when it may not be inspected.
  Reading<uid_t> owner(pid_t pid) const;

  // These append to `ids`.
  Reading<> list_processes(std::vector<pid_t>& ids) const;
  Reading<> list_threads(pid_t pid, std::vector<pid_t>& ids) const;
  Reading<> list_children(pid_t pid, std::vector<pid_t>& ids) const;

 private:
  class Path;

  [[nodiscard]] Fd open(const Path& path) const;
  [[nodiscard]] Unreadable failure(pid_t task) const;
  Reading<std::string_view> read(pid_t task, const Path& path, std::span<char> buffer) const;
  Reading<TaskStat> read_stat(pid_t task, const Path& path) const;
  template <typename Visit>
  Reading<> for_each_id(pid_t task, const Path& folder, Visit visit) const;
  Reading<> append_children(pid_t pid, pid_t tid, std::vector<pid_t>& ids) const;

  Fd root_;
  bool is_real_;  // The tasks in a test's folder have no clocks, and are not the kernel's.
  const char* unusable_ = nullptr;
};

}  // namespace forge_stat::kernel
