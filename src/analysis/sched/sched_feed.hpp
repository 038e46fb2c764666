#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "analysis/sched/sched_state.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::analysis {

// Tells a timeline what the scheduler's model books, as it books it, and numbers the tasks.
class SchedFeed {
 public:
  using Change = report::TimelineWriter::Change;

  // A task may show up in samples before the model has heard of it, or without that ever happening.
  struct Entry {
    const SchedTask* task = nullptr;
    report::TaskName sampled_as;
    int cpu = -1;
    std::optional<int> priority;
    std::string end_state;
    std::string comm;  // As last seen.
    std::uint64_t renamed_ns = 0;
  };

  explicit SchedFeed(report::TimelineWriter& writer) : writer_(writer) {}

  // From the model. Inlined there, they would slow a run that draws nothing.
  [[gnu::noinline]] void task_was(SchedTask& task, TaskState was, std::uint64_t now);
  [[gnu::noinline]] void stretch_ended(const SchedCpu& cpu, bool known, std::uint64_t now);
  [[gnu::noinline]] void left_queue(SchedTask& task, const SchedCpu& cpu, std::uint64_t now);
  [[gnu::noinline]] void load_is(const SchedCpu& cpu);
  [[gnu::noinline]] void forked(SchedTask* parent, SchedTask& child, std::uint64_t now);
  [[gnu::noinline]] void exited(SchedTask& task, std::uint64_t now);

  // Before the model hears of a switch. `end_state` is empty for the task that comes in.
  void switching(SchedTask* task, int cpu, std::optional<int> priority, std::string_view end_state);
  // A task's samples show a new name only some time after it took it. This record says when.
  void comm_record(std::int32_t tid, std::string_view comm, std::uint64_t time_ns);
  // Reports a name that is new. Without such a record, it counts from `since_ns`.
  void is_named(report::TaskIndex task, std::int32_t tid, const std::string& comm,
                std::uint64_t since_ns);
  void woken(SchedTask& task, report::TaskIndex waker, std::uint64_t now);

  // After the model has taken an event: reports the loads that it changed. `change` is what
  // happened to `task` on `cpu`. `from` is the CPU that it left, if it migrated.
  void settle(std::uint64_t now, Change change = Change::other, SchedTask* task = nullptr,
              int cpu = -1, int from = -1);

  report::TaskIndex index_of(SchedTask* task);
  // By the id that the model knows the task by, or will.
  report::TaskIndex index_of_id(std::int32_t id);
  // Call it when a fork uses the id again. An entry that the model knows is left to index_of().
  void release_id(std::int32_t id);

  [[nodiscard]] std::deque<Entry>& entries() { return entries_; }

 private:
  using State = report::TimelineWriter::State;
  using Life = report::TimelineWriter::Life;

  struct Load {
    std::uint32_t now = 0;
    std::optional<std::uint32_t> told;
  };

  report::TaskIndex add_entry(std::int32_t id);

  report::TimelineWriter& writer_;
  std::deque<Entry> entries_;  // By TaskIndex.
  std::unordered_map<std::int32_t, report::TaskIndex> by_id_;
  std::unordered_map<std::int32_t, std::pair<std::string, std::uint64_t>> comm_records_;  // By tid.
  std::vector<Load> loads_;
  std::vector<int> touched_;
};

}  // namespace forge_stat::analysis
