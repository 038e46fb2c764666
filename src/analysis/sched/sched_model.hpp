#pragma once

#include <array>
#include <deque>
#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/sched/sched_report.hpp"
#include "analysis/sched/sched_state.hpp"

namespace forge_stat::analysis {

class SchedFeed;

// What each CPU ran and queued, and what each task did, as the scheduler's events tell it. Time
// that they leave in doubt is unknown: it is never made into a run or a wait.
class SchedModel {
 public:
  // Time never goes back: an earlier time counts as the latest one.
  [[gnu::always_inline]] void advance(std::uint64_t time_ns) {
    if (!started_) [[unlikely]] {
      start(time_ns);
    }
    now_ = std::max(now_, time_ns);
  }

  // The live task with this id, which is created if need be. Null for idle.
  [[gnu::always_inline]] SchedTask* task(std::int32_t kernel_tid) {
    if (kernel_tid <= 0) return nullptr;
    SchedTask*& cached = recent_[kernel_tid % recent_.size()];
    if (cached == nullptr || cached->kernel_tid != kernel_tid) cached = &find_task(kernel_tid);
    return cached;
  }

  SchedCpu& cpu(int number) {
    if (static_cast<std::size_t>(number) >= cpus_.size()) [[unlikely]] {
      add_cpus(number);
    }
    cpus_[number].seen = true;
    return cpus_[number];
  }

  // `leaves_as` is waiting, asleep, blocked or dead.
  void switch_tasks(int on_cpu, SchedTask* prev, TaskState leaves_as, SchedTask* next);
  void wake(SchedTask& task, Wake kind, int target_cpu);
  void migrate(SchedTask& task, int from, int to);
  SchedTask* fork(SchedTask* parent, std::int32_t child_tid);
  void lose_records(int on_cpu);

  // For PERF_RECORD_SWITCH, which shows only the traced tasks come and go, and nothing of the CPUs.
  void enter_alone(SchedTask& task, int on_cpu);
  void leave_alone(SchedTask& task, TaskState leaves_as);

  // The feed, if any, is told of all time as it is booked.
  void observe(SchedFeed* feed) { feed_ = feed; }

  void expect_migration_events() { has_migration_events_ = true; }

  // Closes whatever is open. With `tail_in_doubt`, the last stretch of each CPU is unknown.
  void finish(bool tail_in_doubt);

  // After finish(), so that a report can take the memory over.
  Holders take_holders(const SchedTask& task) {
    return std::exchange(tasks_[task.index].holders, {});
  }

  // Null if there is none.
  [[nodiscard]] const SchedTask* live_task(std::int32_t kernel_tid) const;
  // Its totals, as if its present run or sleep lasted until then.
  [[nodiscard]] SchedTimes times_until(const SchedTask& task, std::uint64_t time_ns) const;

  // For -I, before any event. take_recent() then gives what has happened since its last call.
  void expect_intervals() { has_intervals_ = true; }
  SchedFigures take_recent(const SchedTask& of, std::uint64_t from_ns, std::uint64_t to_ns);
  SchedReport::Cpu take_recent(const SchedCpu& of, std::uint64_t from_ns, std::uint64_t to_ns);
  // Replaces the tasks that have ended, past the first kMostEndedTasks, with a sum for each name.
  // All tasks may move. `chosen` is by index. Returns whether any chosen task has been replaced.
  bool sum_ended_tasks(const std::vector<bool>& chosen,
                       const std::function<void(const SchedTask&)>& on_removal);

  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] std::uint64_t start_ns() const { return start_; }
  [[nodiscard]] std::uint64_t now() const { return now_; }
  [[nodiscard]] const std::deque<SchedTask>& tasks() const { return tasks_; }
  [[nodiscard]] const std::vector<SchedCpu>& cpus() const { return cpus_; }
  [[nodiscard]] bool has_migration_events() const { return has_migration_events_; }
  [[nodiscard]] std::uint64_t idle_while_queued_ns() const { return imbalance_.total_ns(); }
  [[nodiscard]] std::uint64_t gaps() const { return gaps_; }

 private:
  void start(std::uint64_t time_ns);
  void add_cpus(int highest);
  SchedTask& find_task(std::int32_t kernel_tid);
  void retire(SchedTask& task);
  void exit(SchedTask& task);
  void remove_tasks(std::vector<SchedTask*> summed_in);

  // Ends the task's present state, booking its time as `was`, and begins the next.
  void change(SchedTask& task, TaskState was, TaskState next);
  void book_wait(SchedTask& task, std::uint64_t ns);
  void lose_track_of(SchedTask& task);

  void end_stretch(SchedCpu& cpu, bool known);
  void break_stretch(SchedCpu& cpu);
  bool confirms_stretch(SchedCpu& cpu, SchedTask* prev);
  void leave(SchedTask& task, SchedCpu& cpu, TaskState was, TaskState leaves_as);
  void enter(SchedTask& task, int on_cpu);

  void enqueue(SchedTask& task, int on_cpu);
  void dequeue(SchedTask& task);
  void credit_holder(SchedTask& waiter, const SchedCpu& cpu) const;
  void account_queue(SchedCpu& cpu) const;
  void note_load(SchedCpu& cpu);

  SchedFeed* feed_ = nullptr;
  bool started_ = false;
  std::uint64_t start_ = 0;
  std::uint64_t now_ = 0;
  bool lost_on_all_cpus_ = false;
  std::uint64_t last_loss_ = 0;  // A sleep that began before it may have been interrupted unseen.
  std::uint64_t gaps_ = 0;
  bool has_migration_events_ = false;
  bool has_intervals_ = false;
  std::array<std::size_t, 2> ended_{};  // Under -I: the other tasks, and the chosen.

  std::deque<SchedTask> tasks_;
  std::unordered_map<std::int32_t, SchedTask*> live_;
  std::array<SchedTask*, 1024> recent_{};
  std::vector<SchedCpu> cpus_;
  Imbalance imbalance_;
};

}  // namespace forge_stat::analysis
