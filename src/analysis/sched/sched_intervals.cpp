// The parts of SchedModel and SchedAnalyser that serve -I. An interval's figures are what the
// totals have gained, so the totals are the same as without it.

#include <map>
#include <utility>

#include "analysis/sched/sched_analyser.hpp"
#include "analysis/task_label.hpp"
#include "base/arithmetic.hpp"

namespace forge_stat::analysis {
namespace {

// What seemed to be a run or a sleep may turn out to be unknown, so a total can shrink.
template <typename Number>
Number gain_since(Number& before, Number total) {
  return total - std::min(total, std::exchange(before, total));
}

void add_moves(std::vector<SchedFigures::Move>& sums, const SchedFigures::Move& more) {
  for (SchedFigures::Move& sum : sums) {
    if (sum.from == more.from && sum.to == more.to && sum.announced == more.announced)
      return static_cast<void>(sum.count += more.count);
  }
  sums.push_back(more);
}

void add_figures(SchedFigures& sum, const SchedFigures& more) {
  for (const auto part : SchedTimes::kParts) sum.*part += more.*part;
  sum.switches_in += more.switches_in;
  sum.waits.merge(more.waits);
  if (more.worst_wait_ns > sum.worst_wait_ns) {
    sum.worst_wait_ns = more.worst_wait_ns;
    sum.worst_wait_at = more.worst_wait_at;
  }
  for (const Holders::Entry& holder : more.holders.entries())
    sum.holders.add(holder.task, holder.ns);
  for (const SchedFigures::Move& move : more.moves) add_moves(sum.moves, move);
}

}  // namespace

SchedTimes SchedModel::times_until(const SchedTask& task, std::uint64_t time_ns) const {
  SchedTimes times = task;
  const std::uint64_t ns = minus_or_zero(time_ns, task.since);
  if (task.state == TaskState::dead || task.state == TaskState::waiting) return times;
  if (task.state == TaskState::running && (task.cpu >= 0 || task.since >= last_loss_)) {
    times.run_ns += ns;
  } else if (task.state == TaskState::unknown || task.since < last_loss_) {
    times.unknown_ns += ns;
  } else {
    (task.state == TaskState::blocked ? times.blocked_ns : times.sleep_ns) += ns;
  }
  return times;
}

SchedFigures SchedModel::take_recent(const SchedTask& of, std::uint64_t from_ns,
                                     std::uint64_t to_ns) {
  SchedTask& task = tasks_[of.index];
  SchedFigures recent = std::exchange(task.recent->waits, {});
  SchedFigures& before = task.recent->reported;
  const SchedTimes times = times_until(task, to_ns);
  // A task's first run is known only when it ends, and may have begun in an earlier interval.
  for (const auto part : SchedTimes::kParts)
    recent.*part = std::min(gain_since(before.*part, times.*part), to_ns - from_ns);
  recent.switches_in = gain_since(before.switches_in, task.switches_in);
  before.moves.resize(task.moves.size());
  for (std::size_t i = 0; i < task.moves.size(); ++i) {
    SchedFigures::Move move = task.moves[i];
    move.count = gain_since(before.moves[i].count, move.count);
    if (move.count > 0) recent.moves.push_back(move);
  }
  return recent;
}

SchedReport::Cpu SchedModel::take_recent(const SchedCpu& of, std::uint64_t from_ns,
                                         std::uint64_t to_ns) {
  SchedCpu& cpu = cpus_[of.number];
  const bool busy = cpu.stretch == SchedCpu::Stretch::busy;
  const bool known = busy || cpu.stretch == SchedCpu::Stretch::idle;
  const std::uint64_t open_ns = known ? to_ns - cpu.since : 0;
  const double open_area = cpu.stretch_queue_area + static_cast<double>(busy ? open_ns : 0) +
                           static_cast<double>((to_ns - cpu.queue_since) * cpu.queue.size());
  const double area = gain_since(cpu.reported.load_area, cpu.load_area + (known ? open_area : 0));
  SchedReport::Cpu row{cpu.number,
                       gain_since(cpu.reported.busy_ns, cpu.busy_ns + (busy ? open_ns : 0)),
                       gain_since(cpu.reported.idle_ns, cpu.idle_ns + (busy ? 0 : open_ns))};
  const std::uint64_t known_ns = row.busy_ns + row.idle_ns;
  const std::uint64_t window_ns = to_ns - from_ns;
  if (known_ns > 0) row.queue_mean = area / static_cast<double>(known_ns);
  // As for a task, the first stretch may reach back.
  if (known_ns > window_ns) {
    std::uint64_t& larger = row.busy_ns > row.idle_ns ? row.busy_ns : row.idle_ns;
    larger -= std::min(larger, known_ns - window_ns);
  }
  row.unknown_ns = minus_or_zero(window_ns, known_ns);
  row.queue_max = std::max(cpu.load_max, known ? cpu.stretch_queue_max + (busy ? 1 : 0) : 0);
  cpu.reported.load_max = std::max(cpu.reported.load_max, std::exchange(cpu.load_max, 0));
  return row;
}

bool SchedModel::sum_ended_tasks(const std::vector<bool>& chosen,
                                 const std::function<void(const SchedTask&)>& on_removal) {
  std::map<std::pair<bool, std::string>, SchedTask*> sums;
  for (SchedTask& task : tasks_) {
    task.chosen = chosen[task.index];
    if (task.kernel_tid == kEndedTid) sums[{task.chosen, task.comm}] = &task;
  }
  std::vector<SchedTask*> summed_in(chosen.size());
  bool any = false;
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    SchedTask& task = tasks_[index];
    if (task.state != TaskState::dead || !std::exchange(task.recent, nullptr)) continue;
    // A timeline refers to every task.
    if (++ended_[task.chosen ? 1 : 0] <= kMostEndedTasks || feed_ != nullptr) {
      task.close();
      continue;
    }
    std::pair key(task.chosen, task.comm);
    if (sums.size() >= kMostEndedNames && !sums.contains(key)) key.second = kOtherEndedTasks;
    SchedTask*& sum = sums[key];
    if (sum == nullptr) {
      sum = &tasks_.emplace_back(SchedTask{.index = tasks_.size(),
                                           .kernel_tid = kEndedTid,
                                           .comm = key.second,
                                           .chosen = key.first,
                                           .state = TaskState::dead});
    }
    add_figures(*sum, task);
    summed_in[index] = sum;
    any = true;
    if (!live_.contains(task.kernel_tid)) on_removal(task);
  }
  if (any) remove_tasks(std::move(summed_in));
  return ended_[1] > kMostEndedTasks && feed_ == nullptr;
}

// The others keep their order, so that parents still come before their children.
void SchedModel::remove_tasks(std::vector<SchedTask*> summed_in) {
  summed_in.resize(tasks_.size());
  std::deque<SchedTask> old = std::exchange(tasks_, {});
  std::vector<SchedTask*> moved_to(old.size());
  for (SchedTask& task : old) {
    if (summed_in[task.index] != nullptr) continue;
    const std::size_t old_index = task.index;
    moved_to[old_index] = &tasks_.emplace_back(std::move(task));
    tasks_.back().index = tasks_.size() - 1;
  }
  const auto moved = [&](const SchedTask* task) {
    return task != nullptr ? moved_to[task->index] : nullptr;
  };
  const auto redirect = [&](Holders& holders) {
    for (const Holders before = std::exchange(holders, {});
         const auto& [task, ns] : before.entries()) {
      const SchedTask* sum = task != nullptr ? summed_in[task->index] : nullptr;
      holders.add(moved(sum != nullptr ? sum : task), ns);
    }
  };
  for (SchedTask& task : tasks_) {
    task.parent = moved(task.parent);
    redirect(task.holders);
    redirect(task.holders_now);
  }
  for (auto& [tid, task] : live_) task = moved(task);
  recent_ = {};
  for (SchedCpu& any : cpus_) {
    any.running = moved(any.running);
    for (SchedTask*& waiter : any.queue) waiter = moved(waiter);
  }
}

void SchedAnalyser::expect_intervals() {
  model_.expect_intervals();
  alone_.expect_intervals();
}

std::string SchedAnalyser::interval(const TraceInterval& interval) {
  if (!has_switch_event_) std::swap(model_, alone_);
  const std::vector<bool> chosen = in_focus(interval.focus);
  const std::uint64_t end_ns = std::max(model_.now(), interval.facts.window->end_ns);
  const std::uint64_t start_ns = std::max(model_.start_ns(), reported_.end_ns);
  SchedReport report{start_ns, end_ns, !has_switch_event_, interval.focus.on_every_cpu()};
  RowMaker rows(*this, report);
  for (const SchedTask& task : model_.tasks()) {
    if (!task.recent) continue;
    SchedFigures recent = model_.take_recent(task, start_ns, end_ns);
    const bool did_something = recent.switches_in > 0 || recent.run_ns > 0 || recent.blocked_ns > 0;
    if (chosen[task.index] && did_something) rows.add(task, recent, recent.holders);
  }
  rows.finish();
  for (const SchedCpu& cpu : model_.cpus()) {
    if (cpu.seen && has_switch_event_)
      report.cpus.push_back(model_.take_recent(cpu, start_ns, end_ns));
  }
  report.idle_while_queued_ns = std::min(
      gain_since(reported_.idle_while_queued_ns, model_.idle_while_queued_ns()), end_ns - start_ns);
  report.gaps = gain_since(reported_.gaps, model_.gaps());
  // Otherwise sampling was off throughout.
  if (model_.started() && end_ns > start_ns) {
    reported_.end_ns = end_ns;
    if (used_by_.empty())
      interval.sections.push_back(sched_interval_section(std::move(report), interval.time_ns));
  }

  sums_ended_tasks_ = model_.sum_ended_tasks(chosen, [this](const SchedTask& task) {
    const std::int32_t tid = name_of(&task).tid.value_or(-1);
    lineage_.forget(tid);
    comm_of_tid_.erase(tid);
    exited_.erase(tid);
  });
  if (!has_switch_event_) std::swap(model_, alone_);
  return "";
}

}  // namespace forge_stat::analysis
