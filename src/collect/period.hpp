#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/sched/sched_report.hpp"
#include "analysis/syscalls/syscall_report.hpp"
#include "collect/programs/maps.h"

namespace forge_stat::collect {

// A sum may refer to a task before its name has been read, so names are filled in later.
using SharedName = std::shared_ptr<report::TaskName>;

// Times are signed because a state that is going on is booked in advance, and taken back later.
struct TaskSums {
  SharedName name;
  bool scheduled = false;
  std::array<std::int64_t, STATES> ns{};
  std::uint64_t switches_in = 0;
  std::uint64_t migrations = 0;
  analysis::Distribution waits;
  std::optional<analysis::Latencies> closed_waits;
  std::uint64_t worst_wait_at = 0;
  std::vector<std::pair<SharedName, std::uint64_t>> holders;
  std::map<std::pair<std::uint32_t, bpf_state>, std::int64_t> sleeps;  // By call.

  void add_holder(const SharedName& holder, std::uint64_t held_ns);
  void merge(const TaskSums& other);
};

struct CpuSums {
  bool shown = false;
  std::uint64_t busy_ns = 0;
  std::uint64_t idle_ns = 0;
  std::int64_t queued_ns = 0;
  std::uint64_t peak = 0;
};

// What the collector has added up over one interval, or over all runs.
struct Period {
  struct Calls {
    analysis::CallTally tally;
    SharedName worst_task;
  };

  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::unordered_map<std::uint32_t, TaskSums> tasks;  // By serial.
  std::deque<TaskSums> ended;
  std::map<std::string, TaskSums> ended_by_name;
  std::vector<CpuSums> cpus;
  std::map<std::pair<int, int>, std::uint64_t> moves;
  std::uint64_t imbalance_ns = 0;
  std::uint64_t gaps = 0;

  std::map<std::uint32_t, Calls> calls;
  std::vector<analysis::SyscallReport::InProgress> in_progress;
  bpf_extremes longest_gap{};
  SharedName longest_gap_task;
  std::uint64_t unpaired = 0;

  // Nothing more can happen to that task. With `bounded`, it may lose its own row.
  void end_task(std::uint32_t serial, bool bounded);

  [[nodiscard]] analysis::SchedReport sched_report(const analysis::Coverage& coverage) const;
  [[nodiscard]] analysis::SyscallReport syscall_report(const analysis::Coverage& coverage,
                                                       bool with_sleeps) const;
};

// From bpf_task.call. Empty for NO_CALL.
std::string call_name(std::uint32_t call);

}  // namespace forge_stat::collect
