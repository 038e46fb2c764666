#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <utility>

#include "analysis/script.hpp"
#include "analysis/timeline/timeline_feed.hpp"

namespace forge_stat {

// A made-up schedule. Task N is called "tN".
class Schedule {
 public:
  explicit Schedule(report::TimelineWriter* timeline = nullptr) {
    if (timeline != nullptr) feed.emplace(*timeline, analyser, gpu);
  }

  void switches(std::uint64_t ns, int cpu, int prev, std::string_view state, int next,
                int header_tid = -2) {
    script_.sample(switch_, ns, cpu, header_tid == -2 ? prev : header_tid,
                   {text(comm(prev)), number(prev), text(state), text(comm(next)), number(next)});
  }
  void waking(std::uint64_t ns, int tid, int cpu) { about(waking_, ns, tid, {number(cpu)}); }
  void wakeup(std::uint64_t ns, int tid, int cpu) { about(wakeup_, ns, tid, {number(cpu)}); }
  void migrates(std::uint64_t ns, int tid, int from, int to) {
    about(migrate_, ns, tid, {number(from), number(to)});
  }
  void forks(std::uint64_t ns, int parent, int child, int header_tid = -2) {
    script_.sample(fork_, ns, 0, header_tid == -2 ? parent : header_tid,
                   {text(comm(parent)), number(parent), text(comm(child)), number(child)});
  }
  void loses(std::uint64_t ns, int cpu) {
    analyser.take({.kind = trace::Record::Kind::lost, .cpu = cpu, .time_ns = ns});
  }
  void tick(std::uint64_t ns) { script_.sample(other_, ns, 0, 0); }

  const analysis::SchedReport& finish(const analysis::Focus& focus = {}) {
    return report = analyser.report({}, focus, diagnostics).value();
  }

  [[nodiscard]] analysis::SchedReport::Task task(int tid) const {
    for (const analysis::SchedReport::Task& row : report.tasks) {
      if (row.name.tid == tid) return row;
    }
    return {};
  }

  analysis::SchedAnalyser analyser;
  analysis::GpuAnalyser gpu;
  std::optional<analysis::TimelineFeed> feed;
  analysis::SchedReport report;
  Diagnostics diagnostics;
  std::map<int, std::string> comms;

 private:
  std::string_view comm(int tid) {
    return comms.try_emplace(tid, "t" + std::to_string(tid)).first->second;
  }
  void about(const trace::EventType& event, std::uint64_t ns, int tid,
             std::vector<trace::FieldValue> rest) {
    rest.insert(rest.begin(), {text(comm(tid)), number(tid)});
    script_.sample(event, ns, 0, 0, rest);
  }

  Script script_{analyser};
  const trace::EventType& switch_ = script_.declare(
      "sched:sched_switch", {"prev_comm", "prev_pid", "prev_state", "next_comm", "next_pid"});
  const trace::EventType& waking_ =
      script_.declare("sched:sched_waking", {"comm", "pid", "target_cpu"});
  const trace::EventType& wakeup_ =
      script_.declare("sched:sched_wakeup", {"comm", "pid", "target_cpu"});
  const trace::EventType& migrate_ =
      script_.declare("sched:sched_migrate_task", {"comm", "pid", "orig_cpu", "dest_cpu"});
  const trace::EventType& fork_ = script_.declare(
      "sched:sched_process_fork", {"parent_comm", "parent_pid", "child_comm", "child_pid"});
  const trace::EventType& other_ = script_.declare("other:event");
};

// A random scheduler that keeps its own books, and drops some of its events from the trace.
class Simulation {
 public:
  static constexpr int kCpus = 4;
  static constexpr int kTasks = 7;

  struct Task {
    int cpu = 0;
    char state = 'S';
    std::uint64_t run = 0;
    std::uint64_t waited = 0;
    std::uint64_t waiting = 0;
  };

  Simulation(unsigned seed, unsigned dropped_percent, report::TimelineWriter* timeline = nullptr)
      : trace(timeline), random_(seed), dropped_percent_(dropped_percent) {
    for (int cpu = 0; cpu < kCpus; ++cpu) trace.switches(now, cpu, 100 + cpu, "X", 0);
    for (int step = 0; step < 400; ++step) {
      pass(1 + random_() % 50);
      act(1 + static_cast<int>(random_() % kTasks), static_cast<int>(random_() % kCpus));
    }
    trace.tick(now);
    trace.finish();
  }

  Schedule trace;
  std::uint64_t now = 1000;
  std::array<Task, kTasks + 1> tasks{};
  std::array<std::uint64_t, kCpus> busy{};
  std::array<std::uint64_t, kCpus> load_area{};
  std::uint64_t idle_while_queued = 0;

 private:
  void pass(std::uint64_t ns) {
    now += ns;
    bool crowded = false;
    for (Task& task : tasks) {
      if (task.state == 'S') continue;
      (task.state == 'W' ? task.waiting : task.run) += ns;
      load_area[task.cpu] += ns;
      if (task.state == 'R') busy[task.cpu] += ns;
      crowded = crowded || (task.state == 'W' && running_[task.cpu] != 0);
    }
    if (crowded && std::count(running_.begin(), running_.end(), 0) > 0) idle_while_queued += ns;
  }

  void act(int tid, int cpu) {
    Task& task = tasks[tid];
    const bool seen = random_() % 100 >= dropped_percent_;
    if (task.state == 'S') {
      if (seen) trace.waking(now, tid, task.cpu);
      task.state = 'W';
    } else if (task.state == 'W' && random_() % 4 == 0) {
      if (seen && cpu != task.cpu) trace.migrates(now, tid, task.cpu, cpu);
      task.cpu = cpu;
    } else {
      const int next = task.state == 'W' ? tid : 0;
      const int prev = std::exchange(running_[task.cpu], next);
      const bool preempted = next != 0 && random_() % 2 == 0;
      if (seen) trace.switches(now, task.cpu, prev, preempted ? "R+" : "S", next);
      if (prev != 0) tasks[prev].state = preempted ? 'W' : 'S';
      if (next == 0) return;
      task.state = 'R';
      task.waited += std::exchange(task.waiting, 0);
    }
  }

  std::mt19937 random_;
  unsigned dropped_percent_;
  std::array<int, kCpus> running_{};
};

}  // namespace forge_stat
