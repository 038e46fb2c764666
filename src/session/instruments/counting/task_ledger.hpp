#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernel/usage.hpp"
#include "result/table.hpp"

namespace forge_stat::session {

// What one event counted for some tasks, over all CPUs.
struct TaskCount {
  std::uint64_t raw = 0;
  std::uint64_t running_ns = 0;

  TaskCount& operator+=(const TaskCount& other) {
    raw += other.raw;
    running_ns += other.running_ns;
    return *this;
  }
};

// Something that the kernel, or /proc, told of a task.
struct TaskRecord {
  enum class Kind : std::uint8_t { fork, name, exec, arguments, exit, count, ran, gap };

  Kind kind = Kind::fork;
  std::uint64_t time_ns = 0;
  pid_t pid = 0;
  pid_t tid = 0;
  pid_t parent = 0;        // The thread that forked.
  std::size_t column = 0;  // Which of the counts it is.
  TaskCount count;         // On one CPU. For `ran`, only the time, which is that of every column.
  std::uint64_t until_ns = 0;  // The end of a gap, in which forks and names went unrecorded.
  std::string text;            // The name, or the arguments.
};

// The tasks that one id stands for: a thread, a process, or the processes of one name.
struct TaskShare {
  std::string arguments;
  std::size_t processes = 0;
  std::uint64_t turns = 0;             // Under by_samples, how often they were on a CPU.
  std::vector<TaskCount> counts;       // For each column. The first task's own are not in them.
  std::optional<kernel::Usage> usage;  // If the kernel gave that of every task.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> lifetimes;
};

// What is known of a command's tasks in the end.
struct TaskShares {
  std::map<std::string, TaskShare> by_id;
  std::string first;            // The id of the first task, unless it has no share.
  std::size_t still_alive = 0;  // Processes, or threads if those are told apart.
  bool lost = false;
  std::set<std::string> cut_short;  // The names of those that reported at an exec, and ran on.
};

// Follows a command's tasks through their records, which it takes in order of time. A process gets
// a share only when all its counts have come, so that no share holds a part of one. Its memory
// follows the tasks that are alive and the shares.
class TaskLedger {
 public:
  struct Options {
    Aggregation by = Aggregation::process;
    pid_t first = 0;
    std::string arguments;  // The first task's.
    std::size_t columns = 1;
    std::size_t clock = 0;             // The column that runs whenever a task does.
    std::size_t records_per_task = 1;  // How many counts a task reports when it exits.
    bool by_samples = false;  // It reports none: its hits and its times come while it runs.
    // The ticks and the peak of a task that has exited, if they are known.
    std::function<std::optional<kernel::Usage>(pid_t tid)> usage_of;
    std::function<bool(pid_t tid)> still_runs;
  };

  explicit TaskLedger(Options options);

  void take(const TaskRecord& record);
  [[nodiscard]] bool follows(pid_t tid) const { return tasks_.contains(tid); }

  // A task that is gone has written all its records. Take those that are left after this, and what
  // is missing then is lost.
  void mark_gone(const std::function<bool(pid_t tid)>& is_gone);

  // The first task reports no count, so `first_ns` is the time that it ran, given the others'.
  TaskShares finish(const std::function<std::uint64_t(std::uint64_t others_ns)>& first_ns);

 private:
  // A process, or a thread if those are told apart.
  struct Unit {
    pid_t id = 0;
    std::string name;
    std::uint64_t named_ns = 0;
    std::string arguments;
    std::uint64_t began_ns = 0;
    std::uint64_t ended_ns = 0;
    std::vector<TaskCount> counts;
    std::optional<kernel::Usage> usage = kernel::Usage();
    std::size_t unfinished = 0;
    std::uint64_t turns = 0;
  };

  struct Task {
    std::shared_ptr<Unit> unit;
    pid_t pid = 0;
    std::string name;
    std::uint64_t named_ns = 0;
    std::size_t records = 0;
    bool gone = false;
  };

  void fork(const TaskRecord& record);
  void add_sampled(Unit& unit, const TaskRecord& record);
  void exec(const TaskRecord& record);
  void rename(const TaskRecord& record);
  void retire(pid_t tid, std::uint64_t time_ns);
  std::string settle(Unit& unit, std::uint64_t more_ns);

  Options options_;
  std::unordered_map<pid_t, Task> tasks_;
  std::shared_ptr<Unit> first_;
  bool first_has_exited_ = false;
  std::optional<std::uint64_t> gap_until_ns_;
  std::uint64_t reported_ns_ = 0;  // The running time in all the records of the clock's column.
  TaskShares shares_;
};

}  // namespace forge_stat::session
