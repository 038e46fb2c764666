#include "session/instruments/counting/task_ledger.hpp"

#include <algorithm>
#include <utility>

#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::session {

TaskLedger::TaskLedger(Options options)
    : options_(std::move(options)), first_(std::make_shared<Unit>()) {
  first_->id = options_.first;
  first_->counts.resize(options_.columns);
  first_->unfinished = 1;
  tasks_[options_.first] = {first_, options_.first};
}

void TaskLedger::take(const TaskRecord& record) {
  using Kind = TaskRecord::Kind;
  if (record.kind == Kind::gap) {
    gap_until_ns_ = std::max(gap_until_ns_.value_or(0), record.until_ns);
    shares_.lost = true;
    return;
  }
  if (record.kind == Kind::fork) return fork(record);
  if (record.kind == Kind::exec) return exec(record);
  if (record.kind == Kind::name) return rename(record);
  const auto found = tasks_.find(record.tid);
  if (found == tasks_.end()) {
    if (record.kind == Kind::count) shares_.lost = true;
    return;
  }
  Task& task = found->second;
  if (record.kind == Kind::arguments) {
    task.unit->arguments = record.text;
  } else if (options_.by_samples && record.kind != Kind::exit) {
    if (record.tid != options_.first || first_has_exited_) add_sampled(*task.unit, record);
  } else if (record.kind == Kind::count) {
    task.unit->counts[record.column] += record.count;
    if (record.column == options_.clock) reported_ns_ += record.count.running_ns;
    if (++task.records == options_.records_per_task) retire(record.tid, record.time_ns);
  } else if (record.tid == options_.first && !std::exchange(first_has_exited_, true)) {
    retire(record.tid, record.time_ns);
  } else if (options_.by_samples) {
    retire(record.tid, record.time_ns);
  }
}

void TaskLedger::add_sampled(Unit& unit, const TaskRecord& record) {
  unit.counts[record.column].raw += record.count.raw;
  for (TaskCount& count : unit.counts) count.running_ns += record.count.running_ns;
  reported_ns_ += record.count.running_ns;
  if (record.kind == TaskRecord::Kind::ran) ++unit.turns;
}

void TaskLedger::fork(const TaskRecord& record) {
  // An id that is in use again belonged to a task whose counts never came.
  if (tasks_.erase(record.tid) > 0) shares_.lost = true;
  const auto parent = tasks_.find(record.parent);
  const bool is_thread = record.tid != record.pid;
  if (parent == tasks_.end()) {
    shares_.lost = true;
    gap_until_ns_ = gap_until_ns_.value_or(0);  // It has no name until its exec.
    if (is_thread) return;
  }
  Task task = parent != tasks_.end() ? parent->second : Task();
  task.pid = record.pid;
  task.records = 0;
  task.gone = false;
  if (!is_thread || options_.by == Aggregation::thread) {
    task.unit = std::make_shared<Unit>(Unit{record.tid, task.name, task.named_ns,
                                            task.unit ? task.unit->arguments : "", record.time_ns});
    task.unit->counts.resize(options_.columns);
  }
  ++task.unit->unfinished;
  tasks_[record.tid] = std::move(task);
}

void TaskLedger::exec(const TaskRecord& record) {
  // A thread that execs outlives the others, and takes the main thread's id.
  if (!tasks_.contains(record.tid)) {
    const auto heir = std::ranges::find_if(
        tasks_, [&](const auto& entry) { return entry.second.pid == record.pid; });
    if (heir == tasks_.end()) return;
    auto node = tasks_.extract(heir);
    node.key() = node.mapped().unit->id = record.tid;
    tasks_.insert(std::move(node));
  }
  tasks_[record.tid].unit->arguments =
      record.tid == options_.first ? std::exchange(options_.arguments, "") : "";
  rename(record);
}

void TaskLedger::rename(const TaskRecord& record) {
  const auto found = tasks_.find(record.tid);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  task.name = record.text;
  task.named_ns = record.time_ns;
  if (task.unit->id != record.tid) return;
  task.unit->name = task.name;
  task.unit->named_ns = task.named_ns;
}

void TaskLedger::retire(pid_t tid, std::uint64_t time_ns) {
  const Task task = std::move(tasks_.extract(tid).mapped());
  const std::shared_ptr<Unit>& unit = task.unit;
  // The exec of a setuid program looks like an exit that follows it at once.
  if (unit != first_ && unit->unfinished == 1 && time_ns - task.named_ns < 2 * kMillisecond &&
      options_.still_runs && options_.still_runs(tid))
    shares_.cut_short.insert(task.name);
  const auto usage = options_.usage_of ? options_.usage_of(tid) : std::nullopt;
  if (usage && unit->usage) {
    *unit->usage += *usage;
  } else {
    unit->usage.reset();
  }
  unit->ended_ns = time_ns;
  if (--unit->unfinished == 0 && unit != first_) settle(*unit, 0);
}

// Returns its id. A unit that lived through a gap has none: it may have run another program there.
std::string TaskLedger::settle(Unit& unit, std::uint64_t more_ns) {
  // Its hits before its exec count too, and may be lost.
  const std::uint64_t since_ns = options_.by_samples ? unit.began_ns : unit.named_ns;
  if (gap_until_ns_ && since_ns <= *gap_until_ns_) return "";
  std::string id = unit.name.empty() ? "(without a name)" : unit.name;
  // The kernel may cut a name within a character. A saved result must have the same id as a live
  // one.
  if (json_string(id).find("\xef\xbf\xbd") != std::string::npos) id = printable(id);
  if (options_.by != Aggregation::comm) id += fmt::format("-{}", unit.id);
  TaskShare& share = shares_.by_id[id];
  if (share.processes++ == 0) {
    share.counts.resize(options_.columns);
    share.usage.emplace();
  }
  if (options_.by != Aggregation::comm) share.arguments = std::move(unit.arguments);
  for (std::size_t column = 0; column < options_.columns; ++column)
    share.counts[column] += unit.counts[column];
  share.turns += unit.turns;
  share.lifetimes.emplace_back(unit.began_ns, unit.ended_ns);
  if (unit.usage && share.usage) {
    const std::uint64_t ran_ns = unit.counts[options_.clock].running_ns + more_ns;
    unit.usage->unsampled_ns = static_cast<std::int64_t>(ran_ns - unit.usage->cpu_ns());
    *share.usage += unit.usage->divided();
  } else {
    share.usage.reset();
  }
  return id;
}

void TaskLedger::mark_gone(const std::function<bool(pid_t)>& is_gone) {
  for (auto& [tid, task] : tasks_) task.gone = is_gone(tid);
}

TaskShares TaskLedger::finish(const std::function<std::uint64_t(std::uint64_t)>& first_ns) {
  if (first_->unfinished == 0) shares_.first = settle(*first_, first_ns(reported_ns_));
  std::set<const Unit*> alive;
  for (const auto& [tid, task] : tasks_) {
    if (task.gone) {
      shares_.lost = true;
    } else {
      alive.insert(task.unit.get());
    }
  }
  shares_.still_alive = alive.size();
  return std::move(shares_);
}

}  // namespace forge_stat::session
