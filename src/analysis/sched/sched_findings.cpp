// The part of SchedAnalyser that turns the finished model into a report.

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/sched/sched_analyser.hpp"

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
constexpr Code<std::uint64_t> kSchedGaps{
    "sched_gaps", Severity::note,
    "places where a switch is missing: {}. The time around them is unknown, and the waits that it "
    "touches are left out"};
constexpr Code<std::uint64_t> kSchedSamplesUnusable{
    "sched_samples_unusable", Severity::warning, "{} scheduler samples lack their CPU or a field"};
constexpr Code<> kSchedWakeupsMissing{
    "sched_wakeups_missing", Severity::note,
    "the trace has no wakeups, so sleeps and the waits after them are unknown"};

constexpr std::size_t kHoldersShown = 8;

SchedReport::Cpu cpu_row(const SchedCpu& cpu) {
  const std::uint64_t known_ns = cpu.busy_ns + cpu.idle_ns;
  std::optional<double> mean_load;
  if (known_ns > 0) mean_load = cpu.load_area / static_cast<double>(known_ns);
  return {cpu.number, cpu.busy_ns, cpu.idle_ns, cpu.unknown_ns, mean_load, cpu.load_max};
}

bool is_among(std::optional<std::int32_t> id, const std::vector<std::int32_t>& ids) {
  return id && std::ranges::find(ids, *id) != ids.end();
}

}  // namespace

report::TaskName SchedAnalyser::name_of(const SchedTask* task) const {
  if (task == nullptr) return {0, 0, "idle"};
  if (in_namespace_ && task->tid <= 0) return {.comm = task->comm};
  const std::int32_t tid = in_namespace_ ? task->tid : task->kernel_tid;
  const auto recorded = pid_of_tid_.find(tid);
  const std::int32_t pid = recorded != pid_of_tid_.end() ? recorded->second : tid;
  return {task->pid > 0 ? task->pid : pid, tid, task->comm};
}

// The model misses the forks that happen while sampling is off. Reused pids can make a circle.
bool SchedAnalyser::descends_from(std::optional<std::int32_t> pid, const Focus& focus) const {
  constexpr int kMostGenerations = 256;
  for (int generation = 0; pid && generation < kMostGenerations; ++generation) {
    const auto parent = parent_of_pid_.find(*pid);
    pid = parent != parent_of_pid_.end() ? std::optional(parent->second) : std::nullopt;
    if (is_among(pid, focus.pids)) return true;
  }
  return false;
}

// Parents come before their children.
std::vector<bool> SchedAnalyser::in_focus(const Focus& focus) const {
  std::vector<bool> chosen;
  for (const SchedTask& task : model_.tasks()) {
    const report::TaskName name = name_of(&task);
    const bool descends =
        task.parent != nullptr ? chosen[task.parent->index] : descends_from(name.pid, focus);
    chosen.push_back((focus.pids.empty() && focus.tids.empty()) || is_among(name.pid, focus.pids) ||
                     is_among(name.tid, focus.tids) || (focus.tids.empty() && descends));
  }
  return chosen;
}

SchedReport::Task SchedAnalyser::task_row(const SchedTask& task) const {
  SchedReport::Task row{name_of(&task),     task.run_ns,   task.switches_in, task.waits.latencies(),
                        task.worst_wait_at, task.sleep_ns, task.blocked_ns,  task.unknown_ns};
  std::vector<Holders::Entry> holders = task.holders.entries();
  std::ranges::sort(holders, std::greater(), &Holders::Entry::ns);
  holders.resize(std::min(holders.size(), kHoldersShown));
  for (const Holders::Entry& holder : holders)
    row.holders.push_back({name_of(holder.task), holder.ns});
  return row;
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

  SchedReport report{model_.start_ns(), model_.now(), !has_switch_event_};
  std::map<std::pair<int, int>, std::uint64_t> moves;
  const std::vector<bool> chosen = in_focus(focus);
  for (const SchedTask& task : model_.tasks()) {
    if (!chosen[task.index]) continue;
    SchedReport::Task& row = report.tasks.emplace_back(task_row(task));
    for (const SchedTask::Move& move : task.moves) {
      if (move.announced != model_.has_migration_events()) continue;
      row.migrations += move.count;
      moves[{move.from, move.to}] += move.count;
    }
  }
  std::ranges::sort(report.tasks, [](const auto& a, const auto& b) {
    return std::tie(b.waits.total_ns, b.run_ns, a.name.tid) <
           std::tie(a.waits.total_ns, a.run_ns, b.name.tid);
  });
  for (const auto& [route, count] : moves)
    report.migrations.push_back({route.first, route.second, count});
  std::ranges::sort(report.migrations, [](const auto& a, const auto& b) {
    return std::tie(b.count, a.from, a.to) < std::tie(a.count, b.from, b.to);
  });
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
