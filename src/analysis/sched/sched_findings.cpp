// The part of SchedAnalyser that turns the finished model into a report.

#include <algorithm>

#include "analysis/sched/sched_analyser.hpp"
#include "analysis/task_label.hpp"

namespace forge_stat::analysis {
namespace {

constexpr Code<> kSchedFieldsMissing{
    "sched_fields_missing", Severity::warning,
    "--sched has no report: the samples lack their times, their CPU or their fields. Text needs "
    "perf script -F +time,+cpu,+trace"};
constexpr Code<> kSchedSwitchesMissing{
    "sched_switches_missing", Severity::warning,
    "--sched has no report: the trace has no sched:sched_switch samples"};
constexpr Code<std::string> kSchedNotDrawn{
    "sched_not_drawn", Severity::note,
    "{} shows no runs or waits: the trace has no usable switches"};
constexpr Code<std::string> kSchedSwitchRecordsOnly{
    "sched_switch_records_only", Severity::note,
    "{} has only the tasks' own switch records (PERF_RECORD_SWITCH), so it cannot know the waits "
    "after wakeups, asleep from blocked, who held the CPU, or anything about CPUs and their "
    "queues"};
constexpr Code<std::uint64_t> kSchedSamplesUnusable{
    "sched_samples_unusable", Severity::warning, "{} scheduler samples lack their CPU or a field"};
constexpr Code<> kSchedWakeupsMissing{
    "sched_wakeups_missing", Severity::note,
    "the trace has no wakeups, so sleeps and the waits after them are unknown"};

// Its id may be another task's after that.
std::uint64_t last_known_ns(const SchedTask& task) {
  return task.state == TaskState::dead ? task.since : UINT64_MAX;
}

SchedReport::Cpu cpu_row(const SchedCpu& cpu) {
  const std::uint64_t known_ns = cpu.busy_ns + cpu.idle_ns;
  std::optional<double> mean_load;
  if (known_ns > 0) mean_load = cpu.load_area / static_cast<double>(known_ns);
  return {cpu.number,     cpu.busy_ns, cpu.idle_ns,
          cpu.unknown_ns, mean_load,   std::max(cpu.load_max, cpu.reported.load_max)};
}

}  // namespace

report::TaskName SchedAnalyser::name_of(const SchedTask* task) const {
  if (task == nullptr) return {0, 0, "idle"};
  if (task->kernel_tid == kEndedTid) return ended_tasks_name(task->comm);
  if (in_namespace_ && task->tid <= 0) return {.comm = task->comm};
  const std::int32_t tid = in_namespace_ ? task->tid : task->kernel_tid;
  return {task->pid > 0 ? task->pid : lineage_.pid_of(tid, last_known_ns(*task)), tid, task->comm};
}

// Parents come before their children. The model misses the forks that happen while sampling is off.
std::vector<bool> SchedAnalyser::in_focus(const Focus& focus) const {
  std::vector<bool> chosen;
  for (const SchedTask& task : model_.tasks()) {
    const report::TaskName name = name_of(&task);
    const std::int32_t tid = name.tid.value_or(-1);
    chosen.push_back(task.chosen || focus.names(name.pid.value_or(-1), tid) ||
                     (task.parent != nullptr
                          ? focus.target.new_tasks && chosen[task.parent->index]
                          : lineage_.descends_from(focus, tid, last_known_ns(task))));
  }
  return chosen;
}

SchedAnalyser::RowMaker::RowMaker(const SchedAnalyser& analyser, SchedReport& report)
    : analyser_(analyser), report_(report), named_at_(analyser.model_.tasks().size()) {
  report.holder_names.push_back(analyser.name_of(nullptr));
}

std::size_t SchedAnalyser::RowMaker::name_index(const SchedTask* holder) {
  if (holder == nullptr) return 0;
  if (named_at_[holder->index] == 0) {
    named_at_[holder->index] = static_cast<std::uint32_t>(report_.holder_names.size());
    report_.holder_names.push_back(analyser_.name_of(holder));
  }
  return named_at_[holder->index];
}

void SchedAnalyser::RowMaker::add(const SchedTask& task, const SchedFigures& figures,
                                  Holders holders) {
  SchedReport::Task& row = report_.tasks.emplace_back(SchedReport::Task{
      analyser_.name_of(&task), figures.run_ns, figures.switches_in, figures.waits.latencies(),
      figures.worst_wait_at, figures.sleep_ns, figures.blocked_ns, figures.unknown_ns});
  holders.close();
  row.holders.reserve(holders.entries().size());
  for (const Holders::Entry& holder : holders.entries())
    row.holders.push_back({name_index(holder.task), holder.ns});
  for (const SchedFigures::Move& move : figures.moves) {
    if (move.announced != analyser_.model_.has_migration_events()) continue;
    row.migrations += move.count;
    moves_[{move.from, move.to}] += move.count;
  }
}

void SchedAnalyser::RowMaker::finish() {
  for (const auto& [route, count] : moves_)
    report_.migrations.push_back({route.first, route.second, count});
  sort_report(report_);
}

std::optional<SchedReport> SchedAnalyser::report(const trace::TraceFacts& facts, const Focus& focus,
                                                 Diagnostics& diagnostics) {
  if (!has_switch_event_) std::swap(model_, alone_);
  const bool saw_anything = has_switch_event_ ? model_.started() : !model_.tasks().empty();
  const bool saw_switch = has_switch_event_ ? saw_switch_ : saw_switch_record_;
  if (facts.hides_times || (!saw_switch && !(facts.window && saw_anything))) {
    const auto& missing = saw_switch || unusable_ > 0 ? kSchedFieldsMissing : kSchedSwitchesMissing;
    diagnostics.push_back(used_by_.empty() ? missing() : kSchedNotDrawn(flag()));
    return std::nullopt;
  }
  if (facts.window) model_.advance(facts.window->end_ns);
  // The kernel writes no record for a loss at the very end.
  model_.finish(facts.lost > 0 || (facts.truncated && !facts.window));

  SchedReport report{model_.start_ns(), model_.now(), !has_switch_event_, focus.on_every_cpu()};
  const std::vector<bool> chosen = in_focus(focus);
  report.tasks.reserve(std::ranges::count(chosen, true));
  RowMaker rows(*this, report);
  for (const SchedTask& task : model_.tasks()) {
    if (chosen[task.index]) rows.add(task, task, model_.take_holders(task));
  }
  rows.finish();
  if (sums_ended_tasks_) add_unique(diagnostics, kEndedTasksSummed(kMostEndedTasks));
  for (const SchedCpu& cpu : model_.cpus()) {
    if (cpu.seen && has_switch_event_) report.cpus.push_back(cpu_row(cpu));
  }
  report.idle_while_queued_ns = model_.idle_while_queued_ns();
  report.gaps = model_.gaps();

  if (report.switches_only) {
    diagnostics.push_back(kSchedSwitchRecordsOnly(flag()));
    return report;
  }
  if (report.gaps > 0) diagnostics.push_back(kSchedGaps(report.gaps));
  if (unusable_ > 0) diagnostics.push_back(kSchedSamplesUnusable(unusable_));
  if (!saw_wakeup_ && !report.tasks.empty()) diagnostics.push_back(kSchedWakeupsMissing());
  return report;
}

SectionPtr SchedAnalyser::finish(const TraceEnd& end) {
  std::optional<SchedReport> found = report(end.facts, end.focus, end.diagnostics);
  return found ? sched_section(std::move(*found)) : nullptr;
}

}  // namespace forge_stat::analysis
