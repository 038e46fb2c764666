#include "analysis/sched/sched_feed.hpp"

namespace forge_stat::analysis {

report::TaskIndex SchedFeed::add_entry(std::int32_t id) {
  entries_.emplace_back();
  return by_id_[id] = static_cast<report::TaskIndex>(entries_.size() - 1);
}

report::TaskIndex SchedFeed::index_of_id(std::int32_t id) {
  const auto known = by_id_.find(id);
  return known != by_id_.end() ? known->second : add_entry(id);
}

void SchedFeed::release_id(std::int32_t id) {
  const auto known = by_id_.find(id);
  if (known != by_id_.end() && entries_[known->second].task == nullptr) by_id_.erase(known);
}

report::TaskIndex SchedFeed::index_of(SchedTask* task) {
  if (task == nullptr) return report::kNoTask;
  if (task->drawn_as) return *task->drawn_as;
  report::TaskIndex index = index_of_id(task->kernel_tid);
  if (entries_[index].task != nullptr) index = add_entry(task->kernel_tid);
  entries_[index].task = task;
  return task->drawn_as.emplace(index);
}

void SchedFeed::switching(SchedTask* task, int cpu, std::optional<int> priority,
                          std::string_view end_state) {
  if (task == nullptr) return;
  Entry& entry = entries_[index_of(task)];
  entry.cpu = cpu;
  entry.priority = priority;
  entry.end_state = end_state;
  is_named(index_of(task), task->tid, task->comm, task->since);
}

void SchedFeed::comm_record(std::int32_t tid, std::string_view comm, std::uint64_t time_ns) {
  if (time_ns != 0) comm_records_[tid] = {std::string(comm), time_ns};
}

void SchedFeed::is_named(report::TaskIndex task, std::int32_t tid, const std::string& comm,
                         std::uint64_t since_ns) {
  Entry& entry = entries_[task];
  if (comm.empty() || comm == entry.comm) return;
  if (const auto record = comm_records_.extract(tid); record && record.mapped().first == comm) {
    since_ns = record.mapped().second;
  }
  entry.renamed_ns = std::max(entry.renamed_ns, since_ns);
  if (!entry.comm.empty()) writer_.rename(entry.renamed_ns, task, entry.comm, comm);
  entry.comm = comm;
}

void SchedFeed::task_was(SchedTask& task, TaskState was, std::uint64_t now) {
  if (now == task.since || was == TaskState::asleep || was == TaskState::blocked) return;
  report::TimelineWriter::TaskSlice slice{index_of(&task), State::unknown, task.since, now};
  if (was == TaskState::running || was == TaskState::waiting) {
    const Entry& entry = entries_[slice.task];
    slice.state = was == TaskState::running ? State::running : State::waiting;
    slice.cpu = entry.cpu;
    slice.priority = entry.priority;
    if (was == TaskState::running) slice.end_state = entry.end_state;
  }
  writer_.task_slice(slice);
}

void SchedFeed::stretch_ended(const SchedCpu& cpu, bool known, std::uint64_t now) {
  if (now == cpu.since) return;
  if (!known) return writer_.cpu_slice(cpu.number, State::unknown, report::kNoTask, cpu.since, now);
  writer_.cpu_slice(cpu.number, cpu.running != nullptr ? State::running : State::idle,
                    index_of(cpu.running), cpu.since, now);
}

void SchedFeed::left_queue(SchedTask& task, const SchedCpu& cpu, std::uint64_t now) {
  // Of a stay that ends in a gap, only the part before the gap is known.
  const std::uint64_t end = cpu.stretch == SchedCpu::Stretch::broken ? cpu.since : now;
  if (end > task.queued_at) writer_.queue_slice(cpu.number, index_of(&task), task.queued_at, end);
}

void SchedFeed::load_is(const SchedCpu& cpu) {
  loads_.resize(std::max(loads_.size(), static_cast<std::size_t>(cpu.number) + 1));
  loads_[cpu.number].now =
      static_cast<std::uint32_t>(cpu.queue.size()) + (cpu.running != nullptr ? 1 : 0);
  touched_.push_back(cpu.number);
}

void SchedFeed::settle(std::uint64_t now, Change change, SchedTask* task, int cpu, int from) {
  for (const int touched : touched_) {
    Load& load = loads_[touched];
    if (load.told == load.now) continue;
    load.told = load.now;
    report::TimelineWriter::QueueEvent event{.cpu = touched, .time_ns = now, .load = load.now};
    if (touched == cpu) {
      event = {cpu, now, change, index_of(task), load.now, from};
    } else if (touched == from) {
      event = {from, now, Change::migrate_out, index_of(task), load.now, cpu};
    }
    writer_.queue_event(event);
  }
  touched_.clear();
}

void SchedFeed::woken(SchedTask& task, report::TaskIndex waker, std::uint64_t now) {
  writer_.wakeup(now, waker, index_of(&task));
}

void SchedFeed::forked(SchedTask* parent, SchedTask& child, std::uint64_t now) {
  if (parent != nullptr) writer_.life_event(now, index_of(parent), Life::fork);
  release_id(child.kernel_tid);
  writer_.life_event(now, index_of(&child), Life::spawn);
}

void SchedFeed::exited(SchedTask& task, std::uint64_t now) {
  writer_.life_event(now, index_of(&task), Life::exit);
}

}  // namespace forge_stat::analysis
