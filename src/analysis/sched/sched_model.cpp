#include "analysis/sched/sched_model.hpp"

#include <utility>

#include "analysis/sched/sched_feed.hpp"

namespace forge_stat::analysis {
namespace {

using Stretch = SchedCpu::Stretch;

bool is_off_queue(TaskState state) {
  return state == TaskState::asleep || state == TaskState::blocked;
}

void count_move(SchedTask& task, int from, int to, bool announced) {
  if (from == to || from < 0) return;
  for (SchedTask::Move& move : task.moves) {
    if (move.from == from && move.to == to && move.announced == announced) {
      return static_cast<void>(++move.count);
    }
  }
  task.moves.push_back({from, to, announced, 1});
}

}  // namespace

void SchedModel::start(std::uint64_t time_ns) {
  started_ = true;
  start_ = now_ = time_ns;
  for (SchedCpu& cpu : cpus_) cpu.since = cpu.queue_since = start_;
}

void SchedModel::add_cpus(int highest) {
  for (auto number = static_cast<int>(cpus_.size()); number <= highest; ++number) {
    cpus_.push_back({.number = number, .since = start_, .queue_since = start_});
    // Its first task need not have been there since the start.
    if (lost_on_all_cpus_) cpus_.back().stretch = Stretch::broken;
  }
  imbalance_.add_cpus(cpus_.size());
}

SchedTask& SchedModel::find_task(std::int32_t kernel_tid) {
  SchedTask*& task = live_[kernel_tid];
  if (task == nullptr) {
    task = &tasks_.emplace_back(
        SchedTask{.index = tasks_.size(), .kernel_tid = kernel_tid, .since = now_});
    if (has_intervals_) task->recent = std::make_unique<SchedTask::Recent>();
  }
  return *task;
}

const SchedTask* SchedModel::live_task(std::int32_t kernel_tid) const {
  const auto found = live_.find(kernel_tid);
  return found != live_.end() ? found->second : nullptr;
}

void SchedModel::retire(SchedTask& task) {
  task.state = TaskState::dead;
  if (!task.recent) task.close();  // Otherwise it may yet be added to a sum.
  live_.erase(task.kernel_tid);
  recent_[task.kernel_tid % recent_.size()] = nullptr;
}

void SchedModel::exit(SchedTask& task) {
  if (feed_ != nullptr) feed_->exited(task, now_);
  retire(task);
}

void SchedModel::change(SchedTask& task, TaskState was, TaskState next) {
  const std::uint64_t ns = now_ - task.since;
  if (task.state == TaskState::waiting) dequeue(task);
  if (was != TaskState::running && task.since < last_loss_) was = TaskState::unknown;
  if (feed_ != nullptr) [[unlikely]] {
    feed_->task_was(task, was, now_);
  }
  if (was == TaskState::running) {
    task.run_ns += ns;
  } else if (was == TaskState::waiting) {
    book_wait(task, ns);
  } else if (was == TaskState::asleep) {
    task.sleep_ns += ns;
  } else if (was == TaskState::blocked) {
    task.blocked_ns += ns;
  } else {
    task.unknown_ns += ns;
  }
  task.holders_now.clear();
  task.state = next;
  task.since = now_;
  task.fresh = false;
  task.cpu = -1;
  task.woken_by = Wake::none;
}

inline void SchedModel::book_wait(SchedTask& task, std::uint64_t ns) {
  task.add_wait(task.since, ns, task.holders_now);
  if (task.recent) [[unlikely]] {
    task.recent->waits.add_wait(task.since, ns, task.holders_now);
  }
}

// The task turned up where it could not have been, so a record about it is missing.
void SchedModel::lose_track_of(SchedTask& task) {
  if (task.state == TaskState::running && task.cpu >= 0) {
    break_stretch(cpus_[task.cpu]);
  } else {
    change(task, TaskState::unknown, TaskState::unknown);
  }
}

// Anything that was queued may have run meanwhile, so its wait is in doubt too.
void SchedModel::break_stretch(SchedCpu& cpu) {
  cpu.stretch = Stretch::broken;
  if (SchedTask* running = std::exchange(cpu.running, nullptr)) {
    change(*running, TaskState::unknown, TaskState::unknown);
  }
  while (!cpu.queue.empty()) change(*cpu.queue.back(), TaskState::unknown, TaskState::unknown);
  note_load(cpu);
}

[[gnu::always_inline]] inline void SchedModel::end_stretch(SchedCpu& cpu, bool known) {
  account_queue(cpu);
  if (feed_ != nullptr) [[unlikely]] {
    feed_->stretch_ended(cpu, known, now_);
  }
  const std::uint64_t ns = now_ - cpu.since;
  if (known) {
    const bool busy = cpu.stretch == Stretch::busy;
    (busy ? cpu.busy_ns : cpu.idle_ns) += ns;
    cpu.load_area += cpu.stretch_queue_area + (busy ? static_cast<double>(ns) : 0);
    cpu.load_max = std::max(cpu.load_max, cpu.stretch_queue_max + (busy ? 1 : 0));
    for (SchedTask* waiter : cpu.queue) credit_holder(*waiter, cpu);
    if (!busy) imbalance_.stretch_was_idle(cpu.number, now_);
  } else {
    cpu.unknown_ns += ns;
  }
  cpu.since = now_;
  cpu.stretch_queue_area = 0;
  cpu.stretch_queue_max = 0;
  imbalance_.begin_stretch(cpu.number, now_);
}

inline bool SchedModel::confirms_stretch(SchedCpu& cpu, SchedTask* prev) {
  if (cpu.stretch != Stretch::first) return cpu.stretch != Stretch::broken && cpu.running == prev;
  // The first to leave has been there from the start, unless it was seen elsewhere.
  if (prev != nullptr && !prev->fresh) return false;
  if (prev != nullptr) prev->since = start_;
  cpu.stretch = prev != nullptr ? Stretch::busy : Stretch::idle;
  cpu.running = prev;
  return true;
}

void SchedModel::switch_tasks(int on_cpu, SchedTask* prev, TaskState leaves_as, SchedTask* next) {
  SchedCpu& here = cpu(on_cpu);
  const bool known = confirms_stretch(here, prev);
  if (!known) {
    const bool follows_loss = here.stretch == Stretch::broken && here.since < last_loss_;
    if (here.stretch != Stretch::first && !follows_loss) ++gaps_;
    break_stretch(here);
    if (prev != nullptr) lose_track_of(*prev);
  }
  end_stretch(here, known);
  here.running = nullptr;
  here.stretch = Stretch::idle;
  if (prev != nullptr)
    leave(*prev, here, known ? TaskState::running : TaskState::unknown, leaves_as);
  if (next != nullptr && next->state != TaskState::dead) {
    enter(*next, on_cpu);
    here.running = next;
    here.stretch = Stretch::busy;
  }
  here.stretch_queue_max = here.queue.size();
  note_load(here);
}

inline void SchedModel::leave(SchedTask& task, SchedCpu& cpu, TaskState was, TaskState leaves_as) {
  // A waking that came first either belongs to this sleep or cancelled an earlier one. The task
  // counts as asleep until what comes next tells which.
  const Wake early = task.woken_by;
  change(task, was, leaves_as);
  task.last_cpu = cpu.number;
  if (leaves_as == TaskState::waiting) enqueue(task, cpu.number);
  if (is_off_queue(leaves_as)) task.woken_by = early;
  if (leaves_as == TaskState::dead) exit(task);
}

inline void SchedModel::enter(SchedTask& task, int on_cpu) {
  const bool moved_unseen = has_migration_events_ && task.cpu >= 0 && task.cpu != on_cpu;
  const bool waited = task.state == TaskState::waiting
                          ? !moved_unseen
                          : is_off_queue(task.state) && task.woken_by != Wake::none;
  if (task.state == TaskState::running) lose_track_of(task);
  change(task, waited ? TaskState::waiting : TaskState::unknown, TaskState::running);
  count_move(task, task.last_cpu, on_cpu, false);
  task.cpu = task.last_cpu = on_cpu;
  ++task.switches_in;
}

void SchedModel::wake(SchedTask& task, Wake kind, int target_cpu) {
  const bool completes_waking = kind == Wake::wakeup && task.woken_by == Wake::waking;
  if (task.state == TaskState::running) {
    task.woken_by = completes_waking ? Wake::none : kind;
    return;
  }
  if (task.state == TaskState::waiting && task.woken_by != kind) {
    // The second half of one wakeup, or the wakeup of a task preempted on its way to sleep.
    if (!completes_waking || target_cpu == task.cpu) return;
    dequeue(task);
  } else if (completes_waking) {
    task.state = TaskState::waiting;  // It has been ready since it left the CPU.
  } else {
    // To be woken twice, it must have run in between.
    change(task, is_off_queue(task.state) ? task.state : TaskState::unknown, TaskState::waiting);
    task.woken_by = kind;
  }
  enqueue(task, target_cpu);
}

void SchedModel::migrate(SchedTask& task, int from, int to) {
  count_move(task, from, to, true);
  if (task.state == TaskState::running) return lose_track_of(task);
  if (is_off_queue(task.state)) {
    // A waking task is being placed. It joins the queue with its wakeup, unless that came already.
    if (task.woken_by == Wake::none) return;
    task.state = TaskState::waiting;
  }
  if (task.state != TaskState::waiting || task.cpu == to) return;
  if (task.cpu >= 0 && task.cpu != from) return lose_track_of(task);
  dequeue(task);
  enqueue(task, to);
}

SchedTask* SchedModel::fork(SchedTask* parent, std::int32_t child_tid) {
  if (const auto old = live_.find(child_tid); old != live_.end()) {
    SchedTask& namesake = *old->second;
    lose_track_of(namesake);
    retire(namesake);
  }
  SchedTask* child = task(child_tid);
  if (child == nullptr) return nullptr;
  child->parent = parent;
  child->fresh = false;
  child->state = TaskState::asleep;  // Until sched_wakeup_new.
  if (feed_ != nullptr) feed_->forked(parent, *child, now_);
  return child;
}

// What was lost may have woken or moved tasks anywhere.
void SchedModel::lose_records(int on_cpu) {
  last_loss_ = now_;
  if (on_cpu >= 0) {
    break_stretch(cpu(on_cpu));
    // A task that was pulled to that CPU unseen would otherwise stay in its old queue for good.
    for (SchedCpu& other : cpus_) {
      while (!other.queue.empty())
        change(*other.queue.back(), TaskState::unknown, TaskState::unknown);
    }
    return;
  }
  lost_on_all_cpus_ = true;
  for (SchedCpu& any : cpus_) break_stretch(any);
}

void SchedModel::enter_alone(SchedTask& task, int on_cpu) {
  change(task, task.state == TaskState::running ? TaskState::unknown : task.state,
         TaskState::running);
  if (on_cpu >= 0) count_move(task, std::exchange(task.last_cpu, on_cpu), on_cpu, false);
  ++task.switches_in;
}

void SchedModel::leave_alone(SchedTask& task, TaskState leaves_as) {
  const bool ran = task.state == TaskState::running && task.since >= last_loss_;
  change(task, ran ? TaskState::running : TaskState::unknown, leaves_as);
  if (leaves_as == TaskState::dead) exit(task);
}

[[gnu::always_inline]] inline void SchedModel::enqueue(SchedTask& task, int on_cpu) {
  task.cpu = on_cpu;
  if (on_cpu < 0) return;
  SchedCpu& there = cpu(on_cpu);
  account_queue(there);
  there.queue.push_back(&task);
  there.stretch_queue_max = std::max(there.stretch_queue_max, there.queue.size());
  task.queued_at = now_;
  note_load(there);
}

[[gnu::always_inline]] inline void SchedModel::dequeue(SchedTask& task) {
  if (task.cpu < 0) return;
  SchedCpu& there = cpus_[std::exchange(task.cpu, -1)];
  account_queue(there);
  credit_holder(task, there);
  if (feed_ != nullptr) [[unlikely]] {
    feed_->left_queue(task, there, now_);
  }
  *std::ranges::find(there.queue, &task) = there.queue.back();
  there.queue.pop_back();
  note_load(there);
}

inline void SchedModel::credit_holder(SchedTask& waiter, const SchedCpu& cpu) const {
  const std::uint64_t ns = now_ - std::max(cpu.since, waiter.queued_at);
  if (ns > 0 && (cpu.stretch == Stretch::busy || cpu.stretch == Stretch::idle)) {
    waiter.holders_now.add(cpu.running, ns);
  }
}

inline void SchedModel::account_queue(SchedCpu& cpu) const {
  const auto ns = static_cast<std::int64_t>(now_ - std::exchange(cpu.queue_since, now_));
  if (!cpu.queue.empty())
    cpu.stretch_queue_area += static_cast<double>(ns) * static_cast<double>(cpu.queue.size());
}

[[gnu::always_inline]] inline void SchedModel::note_load(SchedCpu& cpu) {
  if (feed_ != nullptr) [[unlikely]] {
    feed_->load_is(cpu);
  }
  const bool crowded = cpu.running != nullptr && !cpu.queue.empty();
  if (std::exchange(cpu.crowded, crowded) != crowded) imbalance_.set_crowded(crowded, now_);
}

// A wait that has not ended has no length, so it is unknown.
void SchedModel::finish(bool tail_in_doubt) {
  if (tail_in_doubt) last_loss_ = now_;
  for (SchedCpu& any : cpus_) {
    const bool known =
        !tail_in_doubt && (any.stretch == Stretch::busy || any.stretch == Stretch::idle);
    if (!known) break_stretch(any);
    if (any.seen) end_stretch(any, known);
  }
  for (SchedTask& any : tasks_) {
    if (any.state == TaskState::dead) continue;
    // After a loss, only a CPU's own stretch shows that a task stayed where it was.
    const bool may_have_left = any.cpu < 0 && any.since < last_loss_;
    const bool open_ended = any.state == TaskState::waiting || tail_in_doubt || may_have_left;
    change(any, open_ended ? TaskState::unknown : any.state, TaskState::unknown);
    any.close();
  }
}

}  // namespace forge_stat::analysis
