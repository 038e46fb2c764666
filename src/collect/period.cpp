#include "collect/period.hpp"

#include <algorithm>
#include <utility>

#include "analysis/syscalls/syscall_names.hpp"
#include "analysis/task_label.hpp"

namespace forge_stat::collect {
namespace {

using analysis::SchedReport;
using analysis::SyscallReport;
using Holder = std::pair<SharedName, std::uint64_t>;

constexpr std::size_t kHoldersShown = 8;
constexpr std::size_t kHoldersKept = 48;

std::uint64_t at_least_0(std::int64_t ns) { return std::max<std::int64_t>(ns, 0); }

std::vector<Holder> longest(std::vector<Holder> holders, std::size_t most) {
  std::ranges::sort(holders, std::greater(), &Holder::second);
  return {holders.begin(), holders.begin() + std::min(std::ssize(holders), std::ptrdiff_t(most))};
}

template <typename Visit>
void for_each_task(const Period& period, Visit visit) {
  for (const auto& [serial, task] : period.tasks) visit(task);
  for (const TaskSums& task : period.ended) visit(task);
  for (const auto& [name, task] : period.ended_by_name) visit(task);
}

SchedReport::Cpu cpu_report(int number, const CpuSums& cpu, std::uint64_t window_ns) {
  // Each CPU is read a little after the end of an interval.
  const std::uint64_t busy_ns = std::min(cpu.busy_ns, window_ns);
  const std::uint64_t known_ns = std::min(busy_ns + cpu.idle_ns, window_ns);
  SchedReport::Cpu row{number, busy_ns, known_ns - busy_ns, window_ns - known_ns, {}, cpu.peak};
  if (known_ns > 0) {
    row.queue_mean =
        static_cast<double>(busy_ns + at_least_0(cpu.queued_ns)) / static_cast<double>(known_ns);
  }
  return row;
}

}  // namespace

std::string call_name(std::uint32_t call) {
  if (call == NO_CALL) return "";
  const std::uint32_t number = call & ~CALL_32_BIT;
  return analysis::syscall_name(analysis::own_architecture(), (call & CALL_32_BIT) != 0,
                                number == NEGATIVE_CALL ? -1 : static_cast<std::int32_t>(number));
}

void TaskSums::add_holder(const SharedName& holder, std::uint64_t held_ns) {
  const auto known = std::ranges::find(holders, holder, &Holder::first);
  if (known != holders.end()) return static_cast<void>(known->second += held_ns);
  holders.emplace_back(holder, held_ns);
  if (holders.size() > 2 * kHoldersKept) holders = longest(std::move(holders), kHoldersKept);
}

void TaskSums::merge(const TaskSums& other) {
  scheduled = scheduled || other.scheduled;
  for (std::size_t state = 0; state < ns.size(); ++state) ns[state] += other.ns[state];
  switches_in += other.switches_in;
  migrations += other.migrations;
  if (other.waits.count() > 0 && other.waits.max() >= waits.max())
    worst_wait_at = other.worst_wait_at;
  waits.merge(other.waits);
  for (const auto& [holder, held_ns] : other.holders) add_holder(holder, held_ns);
  for (const auto& [where, slept_ns] : other.sleeps) sleeps[where] += slept_ns;
}

void Period::end_task(std::uint32_t serial, bool bounded) {
  auto node = tasks.extract(serial);
  if (!node || !node.mapped().scheduled) return;
  TaskSums& task = node.mapped();
  if (!bounded || ended.size() < analysis::kMostEndedTasks) {
    task.closed_waits = std::exchange(task.waits, {}).latencies();
    task.holders = longest(std::move(task.holders), kHoldersShown);
    ended.push_back(std::move(task));
    return;
  }
  std::string comm = task.name->comm;
  if (!ended_by_name.contains(comm) && ended_by_name.size() >= analysis::kMostEndedNames)
    comm = analysis::kOtherEndedTasks;
  TaskSums& sum = ended_by_name[comm];
  if (!sum.name) sum.name = std::make_shared<report::TaskName>(analysis::ended_tasks_name(comm));
  sum.merge(task);
}

SchedReport Period::sched_report(const analysis::Coverage& coverage) const {
  SchedReport report{.start_ns = start_ns, .end_ns = end_ns, .coverage = coverage};
  report.from_bpf = true;
  std::unordered_map<const report::TaskName*, std::size_t> named_at;
  for_each_task(*this, [&](const TaskSums& task) {
    if (!task.scheduled) return;
    SchedReport::Task& row = report.tasks.emplace_back(SchedReport::Task{
        *task.name, at_least_0(task.ns[STATE_RUNNING]), task.switches_in,
        task.closed_waits ? *task.closed_waits : task.waits.latencies(), task.worst_wait_at,
        at_least_0(task.ns[STATE_ASLEEP]), at_least_0(task.ns[STATE_BLOCKED]),
        at_least_0(task.ns[STATE_UNKNOWN]), task.migrations});
    for (const auto& [holder, held_ns] : longest(task.holders, kHoldersShown)) {
      // A task that is moved credits the holders so far, though its wait may not end in time.
      if (row.waits.total_ns == 0) break;
      const auto [entry, is_new] = named_at.try_emplace(holder.get(), report.holder_names.size());
      if (is_new) report.holder_names.push_back(*holder);
      row.holders.push_back({entry->second, std::min(held_ns, row.waits.total_ns)});
    }
  });
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (cpus[cpu].shown)
      report.cpus.push_back(cpu_report(static_cast<int>(cpu), cpus[cpu], end_ns - start_ns));
  }
  for (const auto& [route, count] : moves)
    report.migrations.push_back({route.first, route.second, count});
  report.idle_while_queued_ns = std::min(imbalance_ns, end_ns - start_ns);
  report.gaps = gaps;
  analysis::sort_report(report);
  return report;
}

SyscallReport Period::syscall_report(const analysis::Coverage& coverage, bool with_sleeps) const {
  std::map<std::string, analysis::CallTally> by_name;
  for (const auto& [call, sums] : calls) {
    analysis::CallTally tally = sums.tally;
    if (sums.worst_task) tally.worst_task = *sums.worst_task;
    by_name[call_name(call)].merge(tally);
  }
  SyscallReport report{start_ns,   end_ns, "bpf", coverage, analysis::call_rows(by_name),
                       in_progress};
  report.unpaired = unpaired;
  if (longest_gap_task) {
    report.longest_gap = {*longest_gap_task, call_name(longest_gap.gap_after), longest_gap.gap_ns,
                          longest_gap.gap_at};
  }
  if (!with_sleeps) return report;
  report.sleepers.emplace();
  for_each_task(*this, [&](const TaskSums& task) {
    if (task.sleeps.empty()) return;
    SyscallReport::Sleeper& sleeper =
        report.sleepers->emplace_back(SyscallReport::Sleeper{*task.name});
    for (const auto& [where, ns] : task.sleeps) {
      SyscallReport::Sleep& sleep =
          sleeper.calls.emplace_back(SyscallReport::Sleep{call_name(where.first)});
      (where.second == STATE_BLOCKED ? sleep.blocked_ns : sleep.sleep_ns) = at_least_0(ns);
    }
  });
  return report;
}

}  // namespace forge_stat::collect
