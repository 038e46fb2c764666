#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "kernel/usage.hpp"

namespace forge_stat::kernel {

// From a task's stat file. Times have the resolution of a clock tick, 10 ms.
struct TaskStat {
  pid_t parent = 0;
  std::uint64_t started = 0;  // Tells a task from a later one with the same id.
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;
  std::uint64_t reaped_user_ns = 0;  // Of the children that the process has waited for.
  std::uint64_t reaped_system_ns = 0;
  bool exiting = false;
  bool ignores_sigchld = false;  // Then its children's times are never added to it.
  bool kernel_thread = false;

  [[nodiscard]] Usage with_reaped() const {
    return {user_ns + reaped_user_ns, system_ns + reaped_system_ns};
  }
};

std::uint64_t ticks_to_ns(std::uint64_t ticks);

// Reads /proc, where a task may vanish at any moment. Apart from comm(), nothing here allocates
// unless a list outgrows its capacity.
class Procfs {
 public:
  explicit Procfs(const std::string& root);

  [[nodiscard]] std::optional<TaskStat> process(pid_t pid) const;
  [[nodiscard]] std::optional<TaskStat> thread(pid_t tid) const;
  [[nodiscard]] std::string comm(pid_t tid) const;

  // A number from a task's status file, such as "Tgid" or "VmHWM".
  [[nodiscard]] std::optional<std::uint64_t> status(pid_t tid, std::string_view key) const;

  // Whether its real and saved user or group ids differ, or its real user is not `user`, if given.
  [[nodiscard]] bool changed_identity(pid_t pid, std::optional<uid_t> user = {}) const;

  // One thread's context switches, voluntary and involuntary.
  [[nodiscard]] std::optional<std::uint64_t> switches(pid_t tid) const;

  // Who owns a task's files: its effective user, or root when it may not be inspected.
  [[nodiscard]] std::optional<uid_t> owner(pid_t pid) const;

  // These append to `ids`.
  void list_processes(std::vector<pid_t>& ids) const;
  void list_threads(pid_t pid, std::vector<pid_t>& ids) const;
  void list_children(pid_t pid, std::vector<pid_t>& ids) const;

 private:
  Fd root_;
};

}  // namespace forge_stat::kernel
