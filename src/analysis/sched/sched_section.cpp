#include "analysis/sched/sched_report.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/spikes.hpp"
#include "analysis/task_label.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"
#include "report/text_table.hpp"

namespace forge_stat::analysis {
namespace {

using report::duration_text;
using report::percent_text;

constexpr std::size_t kTaskLines = 10;
constexpr std::size_t kHolderLines = 3;
constexpr std::size_t kCpuLines = 8;
constexpr std::size_t kRoutesShown = 6;

std::string sched_tasks_text(const SchedReport& report) {
  if (report.tasks.empty()) return "";
  report::TextTable table({"<task", "running", "switches", "waits", "waiting", "p50", "p99",
                           "worst", "at", report.switches_only ? "off CPU" : "asleep", "blocked",
                           "unknown", "migrations"});
  for (const SchedReport::Task& task : report::first_of(report.tasks, kTaskLines)) {
    const Latencies& waits = task.waits;
    table.add(
        {task_label(task.name), duration_text(task.run_ns), std::to_string(task.switches_in),
         std::to_string(waits.count), duration_text(waits.if_any(waits.total_ns)),
         duration_text(waits.p50_ns), duration_text(waits.p99_ns), duration_text(waits.max_ns),
         duration_text(waits.if_any(task.worst_wait_at_ns - report.start_ns)),
         duration_text(task.sleep_ns), report.switches_only ? "?" : duration_text(task.blocked_ns),
         duration_text(task.unknown_ns), std::to_string(task.migrations)});
  }
  return table.text() + report::more_line(report.tasks.size(), kTaskLines, "tasks");
}

// "gzip:12 80.0%, idle 20.0%"
std::string holder_shares(const SchedReport& report, const SchedReport::Task& task,
                          std::size_t most) {
  std::vector<std::string> holders;
  for (const SchedReport::Holder& holder : report::first_of(task.holders, most)) {
    holders.push_back(task_label(report.holder_names[holder.name]) + " " +
                      percent_text(holder.ns, task.waits.total_ns));
  }
  return join(holders, ", ");
}

std::string holders_text(const SchedReport& report) {
  std::string text;
  for (const SchedReport::Task& task : report::first_of(report.tasks, kHolderLines)) {
    if (task.holders.empty()) continue;
    const std::string line =
        "   " + task_label(task.name) + " waited behind " + holder_shares(report, task, 3);
    text += printable(line) + '\n';
  }
  return text.empty() ? "" : "\n Who held the CPU, among all tasks\n\n" + text;
}

std::string sched_cpus_text(const SchedReport& report) {
  if (report.cpus.empty()) return "";
  std::vector<SchedReport::Cpu> cpus = report.cpus;
  if (cpus.size() > kCpuLines)
    std::ranges::sort(cpus, std::greater(), &SchedReport::Cpu::queue_mean);
  const std::uint64_t window_ns = report.end_ns - report.start_ns;
  report::TextTable table({"cpu", "busy", "idle", "unknown", "mean queue", "peak queue"});
  for (const SchedReport::Cpu& cpu : report::first_of(cpus, kCpuLines)) {
    table.add({std::to_string(cpu.cpu), percent_text(cpu.busy_ns, window_ns),
               percent_text(cpu.idle_ns, window_ns), percent_text(cpu.unknown_ns, window_ns),
               cpu.queue_mean ? fmt::format("{:.2f}", *cpu.queue_mean) : "-",
               cpu.queue_mean ? std::to_string(cpu.queue_max) : "-"});
  }
  std::string text = "\n CPUs, with all tasks\n\n" + table.text() +
                     report::more_line(cpus.size(), kCpuLines, "CPUs with shorter queues");
  if (report.idle_while_queued_ns == 0) return text;
  return fmt::format("{}\n   A CPU idled while another had tasks queued for {} ({})\n", text,
                     duration_text(report.idle_while_queued_ns),
                     percent_text(report.idle_while_queued_ns, window_ns));
}

std::string migrations_text(const SchedReport& report) {
  if (report.migrations.empty()) return "";
  report::TextTable table({"from cpu", "to cpu", "migrations"});
  for (const auto& [from, to, count] : report::first_of(report.migrations, kRoutesShown)) {
    table.add({std::to_string(from), std::to_string(to), std::to_string(count)});
  }
  return "\n Migrations of the tasks covered\n\n" + table.text() +
         report::more_line(report.migrations.size(), kRoutesShown, "routes");
}

Json sched_task_json(const SchedReport& report, const SchedReport::Task& task) {
  const auto holder_json = [&](const SchedReport::Holder& holder) {
    return task_object(report.holder_names[holder.name], {{"ns", holder.ns}});
  };
  return task_object(task.name,
                     {{"run_ns", task.run_ns},
                      {"switches_in", task.switches_in},
                      {"waits", task.waits.count},
                      {"wait_ns", task.waits.total_ns},
                      {"wait_p50_ns", task.waits.p50_ns},
                      {"wait_p99_ns", task.waits.p99_ns},
                      {"wait_max_ns", task.waits.max_ns},
                      {"wait_max_at_ns", task.waits.if_any(task.worst_wait_at_ns)},
                      {"sleep_ns", task.sleep_ns},
                      {"blocked_ns", report.switches_only ? Json() : Json(task.blocked_ns)},
                      {"unknown_ns", task.unknown_ns},
                      {"migrations", task.migrations},
                      {"waited_behind", report::json_array(task.holders, holder_json)}});
}

Json sched_cpu_json(const SchedReport::Cpu& cpu) {
  return Json::object({{"cpu", cpu.cpu},
                       {"busy_ns", cpu.busy_ns},
                       {"idle_ns", cpu.idle_ns},
                       {"unknown_ns", cpu.unknown_ns},
                       {"queue_mean", cpu.queue_mean},
                       {"queue_max", cpu.queue_mean ? Json(cpu.queue_max) : Json()}});
}

std::string sched_text(const SchedReport& report) {
  return fmt::format(
      " Scheduler: {} in {} s, by their time spent waiting for a CPU{}\n{}\n{}{}{}{}\n",
      plural(report.tasks.size(), "task"), report::seconds_cell(report.end_ns - report.start_ns),
      report.switches_only ? " after preemption" : "", coverage_line(report.coverage),
      sched_tasks_text(report), holders_text(report), sched_cpus_text(report),
      migrations_text(report));
}

Json route_json(const SchedReport::Migrations& route) {
  return {{"from", route.from}, {"to", route.to}, {"count", route.count}};
}

Json sched_json(const SchedReport& report) {
  const char* const sampled = report.switches_only ? "switch_records" : "tracepoints";
  return {
      {"window", {{"start_ns", report.start_ns}, {"end_ns", report.end_ns}}},
      {"source", report.from_bpf ? "bpf" : sampled},
      {"covers", report.switches_only ? coverage_json(report.coverage)
                                      : coverage_json(report.coverage, {"waited_behind", "cpus",
                                                                        "idle_while_queued_ns"})},
      {"gaps", report.gaps},
      {"idle_while_queued_ns", report.switches_only ? Json() : Json(report.idle_while_queued_ns)},
      {"tasks", Json::array()},
      {"cpus", report::json_array(report.cpus, sched_cpu_json)},
      {"migrations", Json::array()}};
}

LongLists sched_lists(const SchedReport& report) {
  return {{"tasks", report.tasks.size(),
           [&](std::size_t i) { return sched_task_json(report, report.tasks[i]); }},
          {"migrations", report.migrations.size(),
           [&](std::size_t i) { return route_json(report.migrations[i]); }}};
}

struct SchedInterval : SchedReport {
  std::uint64_t time_ns = 0;
};

std::string sched_interval_text(const SchedInterval& report) {
  constexpr std::size_t kLines = 4;
  const std::string margin = interval_margin(report.time_ns);
  report::TextTable table(
      {"<task", "running", "blocked", "waits", "waiting", "p50", "p99", "worst", "<mostly behind"});
  for (const SchedReport::Task& task : report::first_of(report.tasks, kLines)) {
    const Latencies& waits = task.waits;
    table.add({task_label(task.name), duration_text(task.run_ns),
               report.switches_only ? "?" : duration_text(task.blocked_ns),
               std::to_string(waits.count), duration_text(waits.if_any(waits.total_ns)),
               duration_text(waits.p50_ns), duration_text(waits.p99_ns),
               duration_text(waits.max_ns),
               task.holders.empty() ? "-" : holder_shares(report, task, 1)});
  }
  if (table.empty()) return margin + "No task was seen to run or wait\n";
  if (report.tasks.size() <= kLines) return table.text(margin);
  return fmt::format("{}{}... and {} more tasks\n", table.text(margin), margin,
                     report.tasks.size() - kLines);
}

}  // namespace

void sort_report(SchedReport& report) {
  std::ranges::sort(report.tasks, [](const auto& a, const auto& b) {
    return std::tie(b.waits.total_ns, b.run_ns, a.name.tid) <
           std::tie(a.waits.total_ns, a.run_ns, b.name.tid);
  });
  std::ranges::sort(report.migrations, [](const auto& a, const auto& b) {
    return std::tie(b.count, a.from, a.to) < std::tie(a.count, b.from, b.to);
  });
}

SectionPtr sched_interval_section(SchedReport report, std::uint64_t time_ns) {
  std::erase_if(report.tasks, [](const SchedReport::Task& task) {
    return task.switches_in == 0 && task.run_ns == 0 && task.blocked_ns == 0;
  });
  std::vector<Extreme> extremes;
  const auto worst = std::ranges::max_element(
      report.tasks, {}, [](const SchedReport::Task& task) { return task.waits.max_ns; });
  if (worst != report.tasks.end() && worst->waits.max_ns) {
    std::string where = "in " + task_label(worst->name);
    if (!worst->holders.empty())
      where += ", which waited behind " + holder_shares(report, *worst, 1);
    extremes.push_back({"a wait for a CPU", *worst->waits.max_ns, std::move(where)});
  }
  return std::make_shared<IntervalSection>(
      report::make_section<sched_interval_text, sched_json, sched_lists>(
          "sched", SchedInterval{std::move(report), time_ns}),
      std::move(extremes));
}

SectionPtr sched_section(SchedReport report) {
  return report::make_section<sched_text, sched_json, sched_lists>("sched", std::move(report));
}

}  // namespace forge_stat::analysis
