#include "analysis/sched/sched_report.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"
#include "report/text_table.hpp"

namespace forge_stat::analysis {
namespace {

constexpr std::size_t kTaskLines = 10;
constexpr std::size_t kHolderLines = 3;
constexpr std::size_t kCpuLines = 8;
constexpr std::size_t kRoutesShown = 6;

std::string task_label(const report::TaskName& name) {
  if (name.tid == 0) return name.comm;
  return name.tid ? fmt::format("{}:{}", name.comm, *name.tid) : name.comm + ":outside";
}

std::string sched_tasks_text(const SchedReport& report) {
  report::TextTable table({"<task", "running", "switches", "waits", "waiting", "p50", "p99",
                           "worst", "at", report.switches_only ? "off CPU" : "asleep", "blocked",
                           "unknown", "migrations"});
  for (const SchedReport::Task& task : report::first_of(report.tasks, kTaskLines)) {
    const Latencies& waits = task.waits;
    const auto of_waits = [&](std::uint64_t ns) {
      return waits.count > 0 ? report::duration_text(ns) : "-";
    };
    table.add({task_label(task.name), report::duration_text(task.run_ns),
               fmt::format("{}", task.switches_in), fmt::format("{}", waits.count),
               of_waits(waits.total_ns), of_waits(waits.p50_ns), of_waits(waits.p99_ns),
               of_waits(waits.max_ns), of_waits(task.worst_wait_at_ns - report.start_ns),
               report::duration_text(task.sleep_ns),
               report.switches_only ? "?" : report::duration_text(task.blocked_ns),
               report::duration_text(task.unknown_ns), fmt::format("{}", task.migrations)});
  }
  return table.text() + report::more_line(report.tasks.size(), kTaskLines, "tasks");
}

std::string holders_text(const SchedReport& report) {
  std::string text;
  for (const SchedReport::Task& task : report::first_of(report.tasks, kHolderLines)) {
    std::vector<std::string> holders;
    for (const SchedReport::Holder& holder : report::first_of(task.holders, 3)) {
      holders.push_back(task_label(holder.task) + " " +
                        report::percent_text(holder.ns, task.waits.total_ns));
    }
    if (holders.empty()) continue;
    text += printable(
                fmt::format("   {} waited behind {}", task_label(task.name), join(holders, ", "))) +
            '\n';
  }
  return text.empty() ? "" : '\n' + text;
}

std::string sched_cpus_text(const SchedReport& report) {
  if (report.cpus.empty()) return "";
  std::vector<SchedReport::Cpu> cpus = report.cpus;
  if (cpus.size() > kCpuLines) {
    std::ranges::sort(cpus,
                      [](const auto& a, const auto& b) { return a.queue_mean > b.queue_mean; });
  }
  const std::uint64_t window_ns = report.end_ns - report.start_ns;
  report::TextTable table({"cpu", "busy", "idle", "unknown", "mean queue", "peak queue"});
  for (const SchedReport::Cpu& cpu : report::first_of(cpus, kCpuLines)) {
    table.add({fmt::format("{}", cpu.cpu), report::percent_text(cpu.busy_ns, window_ns),
               report::percent_text(cpu.idle_ns, window_ns),
               report::percent_text(cpu.unknown_ns, window_ns),
               cpu.queue_mean ? fmt::format("{:.2f}", *cpu.queue_mean) : "-",
               cpu.queue_mean ? fmt::format("{}", cpu.queue_max) : "-"});
  }
  return fmt::format("\n{}{}\n   A CPU idled while another had tasks queued for {} ({})\n",
                     table.text(),
                     report::more_line(cpus.size(), kCpuLines, "CPUs with shorter queues"),
                     report::duration_text(report.idle_while_queued_ns),
                     report::percent_text(report.idle_while_queued_ns, window_ns));
}

std::string migrations_text(const SchedReport& report) {
  if (report.migrations.empty()) return "";
  report::TextTable table({"from cpu", "to cpu", "migrations"});
  for (const auto& [from, to, count] : report::first_of(report.migrations, kRoutesShown)) {
    table.add({fmt::format("{}", from), fmt::format("{}", to), fmt::format("{}", count)});
  }
  return '\n' + table.text() + report::more_line(report.migrations.size(), kRoutesShown, "routes");
}

// An object about a task, which goes on with `rest`.
Json task_object(const report::TaskName& name, const Json& rest) {
  Json object{{"pid", name.pid}, {"tid", name.tid}, {"comm", name.comm}};
  object.update(rest);
  return object;
}

Json sched_task_json(const SchedReport::Task& task, bool switches_only) {
  const auto of_waits = [&](std::uint64_t ns) { return task.waits.count > 0 ? Json(ns) : Json(); };
  return task_object(
      task.name,
      {{"run_ns", task.run_ns},
       {"switches_in", task.switches_in},
       {"waits", task.waits.count},
       {"wait_ns", task.waits.total_ns},
       {"wait_p50_ns", of_waits(task.waits.p50_ns)},
       {"wait_p99_ns", of_waits(task.waits.p99_ns)},
       {"wait_max_ns", of_waits(task.waits.max_ns)},
       {"wait_max_at_ns", of_waits(task.worst_wait_at_ns)},
       {"sleep_ns", task.sleep_ns},
       {"blocked_ns", switches_only ? Json() : Json(task.blocked_ns)},
       {"unknown_ns", task.unknown_ns},
       {"migrations", task.migrations},
       {"waited_behind", report::json_array(task.holders, [](const SchedReport::Holder& holder) {
          return task_object(holder.task, {{"ns", holder.ns}});
        })}});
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
      " Scheduler: {} tasks in {} s, by their time spent waiting for a CPU{}\n\n{}{}{}{}\n",
      report.tasks.size(), report::seconds_cell(report.end_ns - report.start_ns),
      report.switches_only ? " after preemption" : "", sched_tasks_text(report),
      holders_text(report), sched_cpus_text(report), migrations_text(report));
}

Json sched_json(const SchedReport& report) {
  return Json::object(
      {{"window", Json::object({{"start_ns", report.start_ns}, {"end_ns", report.end_ns}})},
       {"source", report.switches_only ? "switch_records" : "tracepoints"},
       {"gaps", report.gaps},
       {"idle_while_queued_ns", report.switches_only ? Json() : Json(report.idle_while_queued_ns)},
       {"tasks", report::json_array(report.tasks,
                                    [&](const auto& task) {
                                      return sched_task_json(task, report.switches_only);
                                    })},
       {"cpus", report::json_array(report.cpus, sched_cpu_json)},
       {"migrations",
        report::json_array(report.migrations, [](const SchedReport::Migrations& route) {
          return Json::object({{"from", route.from}, {"to", route.to}, {"count", route.count}});
        })}});
}

}  // namespace

SectionPtr sched_section(SchedReport report) {
  return std::make_shared<report::ReportSection<SchedReport, sched_text, sched_json>>(
      "sched", std::move(report));
}

}  // namespace forge_stat::analysis
