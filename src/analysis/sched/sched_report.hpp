#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "analysis/distribution.hpp"
#include "analysis/focus.hpp"
#include "report/timeline/timeline_writer.hpp"
#include "result/diagnostic.hpp"
#include "result/section.hpp"

namespace forge_stat::analysis {

struct SchedReport {
  struct Holder {
    std::size_t name = 0;  // In holder_names.
    std::uint64_t ns = 0;
  };

  struct Task {
    report::TaskName name;
    std::uint64_t run_ns = 0;
    std::uint64_t switches_in = 0;
    Latencies waits;
    std::uint64_t worst_wait_at_ns = 0;  // When it began.
    std::uint64_t sleep_ns = 0;
    std::uint64_t blocked_ns = 0;
    std::uint64_t unknown_ns = 0;
    std::uint64_t migrations = 0;
    std::vector<Holder> holders;  // Who had the CPU during its waits, the longest first.
  };

  // The three times add up to the window. A queue's length includes the running task.
  struct Cpu {
    int cpu = 0;
    std::uint64_t busy_ns = 0;
    std::uint64_t idle_ns = 0;
    std::uint64_t unknown_ns = 0;
    std::optional<double> queue_mean;  // Over the time that is known.
    std::size_t queue_max = 0;
  };

  struct Migrations {
    int from = 0;
    int to = 0;
    std::uint64_t count = 0;
  };

  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  // From PERF_RECORD_SWITCH alone: there are no CPUs or holders, and waits are those after
  // preemption. The rest of a task's time off the CPU is all in sleep_ns.
  bool switches_only = false;
  Coverage coverage;        // Of the tasks and migrations. Holders and CPUs take in every task.
  std::vector<Task> tasks;  // The longest total wait first.
  std::deque<report::TaskName> holder_names;
  std::vector<Cpu> cpus;
  std::vector<Migrations> migrations;  // The most first.
  std::uint64_t idle_while_queued_ns = 0;
  std::uint64_t gaps = 0;
  bool from_bpf = false;
};

inline constexpr Code<std::uint64_t> kSchedGaps{
    "sched_gaps", Severity::note,
    "places where a switch is missing: {}. The time around them is unknown, and the waits that it "
    "touches are left out"};

// Puts the tasks and the migrations in their order.
void sort_report(SchedReport& report);

// Its text is one screen, the worst first, and its JSON has everything.
SectionPtr sched_section(SchedReport report);
// The same for the interval of -I that ends at `time_ns`, with a few lines of comments as text. A
// wait counts, in full, in the interval in which it ends.
SectionPtr sched_interval_section(SchedReport report, std::uint64_t time_ns);

}  // namespace forge_stat::analysis
