#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "capture/ring.hpp"
#include "count/meter.hpp"
#include "kernel/procfs.hpp"
#include "session/instruments/counting/exit_accounts.hpp"
#include "session/instruments/counting/task_ledger.hpp"

namespace forge_stat::session {

// Collects what the kernel writes about a command's tasks: each fork and name, and each task's own
// counts as it exits.
//
// Where the kernel writes no such counts, it collects each hit and each context switch instead.
//
// Every counter has a ring to itself. A task writes the counts of all CPUs from the one that it
// exits on, and the kernel keeps two such writers apart only if they write for the same counter.
class TaskRecorder {
 public:
  using Column = std::span<const count::EventInstance>;  // The counters of one count.

  // `options` needs only `by`, `arguments` and `clock`. Throws Error.
  TaskRecorder(const kernel::Machine& machine, const count::Meter& meter,
               std::span<const Column> columns, TaskLedger::Options options);

  // A timer that says when to drain(). Polling the rings would wake us for every task that exits.
  [[nodiscard]] int fd() const { return timer_.get(); }
  void drain();

  // See TaskLedger::finish.
  TaskShares finish(const std::function<std::uint64_t(std::uint64_t)>& first_ns);

 private:
  struct Source {
    int fd = -1;
    int cpu = 0;
    std::optional<std::size_t> column;  // Nothing for the forks and names.
    bool leads_group = false;
    std::uint64_t last_ns = 0;
    bool was_full = false;
    std::uint64_t running_since_ns = 0;  // If one of the tasks has this CPU.
  };

  void map_rings(kernel::Kernel& kernel, std::size_t cpus);
  void read_ring(Source& source, capture::Ring& ring);
  void decode_sample(const Source& source, std::string_view record);
  void end_turn(Source& source, pid_t tid);
  void decode(Source& source, std::string_view record);
  void read_arguments();
  void hand_over(std::uint64_t until_ns);

  const std::string procfs_;
  const kernel::Procfs tasks_;
  const bool wants_arguments_;
  const bool by_samples_;
  std::vector<kernel::EventFd> watchers_;  // For each CPU, the event that records forks and names.
  std::vector<Source> sources_;
  std::vector<capture::Ring> rings_;  // One for each source.
  Fd timer_;
  std::optional<ExitAccounts> accounts_;
  std::optional<TaskLedger> ledger_;
  std::string buffer_;
  std::vector<TaskRecord> pending_;
  std::uint64_t newest_ns_ = 0;
  std::map<pid_t, int> tries_for_arguments_;
};

}  // namespace forge_stat::session
