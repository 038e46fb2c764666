#include <algorithm>

#include "analysis/spikes.hpp"
#include "analysis/syscalls/syscall_names.hpp"
#include "analysis/syscalls/syscall_report.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"
#include "report/text_table.hpp"

namespace forge_stat::analysis {
namespace {

using report::duration_text;
using Call = SyscallReport::Call;

// How much of a report its text shows, and how.
struct CallLayout {
  std::string margin = "   ";
  std::size_t calls = 30;
  std::size_t tasks = 10;

  [[nodiscard]] std::string more(std::size_t all, std::size_t shown, std::string_view what) const {
    return all > shown ? fmt::format("{}... and {} more {}\n", margin, all - shown, what) : "";
  }
};

std::string calls_text(const SyscallReport& report, const CallLayout& layout) {
  if (report.calls.empty()) return layout.margin + "No system call returned\n";
  report::TextTable table(
      {"<call", "calls", "errors", "<", "total", "p50", "p99", "worst", "<in task"});
  for (const Call& call : report::first_of(report.calls, layout.calls)) {
    const Latencies& times = call.times;
    std::string error = call.errors > 0 ? errno_name(call.top_errno) : "";
    if (call.top_errno_count < call.errors) error += fmt::format(" ({})", call.top_errno_count);
    table.add({call.name, std::to_string(call.calls), std::to_string(call.errors), error,
               duration_text(times.if_any(times.total_ns)), duration_text(times.p50_ns),
               duration_text(times.p99_ns), duration_text(times.max_ns),
               call.worst_task ? task_label(*call.worst_task) : "-"});
  }
  return table.text(layout.margin) +
         layout.more(report.calls.size(), layout.calls, "calls with smaller totals");
}

// A server's many idle threads would hide the one that is stuck, so each name gets one line.
std::string in_progress_text(const SyscallReport& report, const CallLayout& layout) {
  if (report.in_progress.empty()) return "";
  report::TextTable table({"<in progress", "tasks", "longest", "<in task"});
  std::vector<std::string_view> names;
  for (const SyscallReport::InProgress& call : report.in_progress) {
    if (std::ranges::count(names, call.name) > 0) continue;
    names.push_back(call.name);
    if (names.size() > layout.calls) continue;
    const auto tasks =
        std::ranges::count(report.in_progress, call.name, &SyscallReport::InProgress::name);
    table.add({call.name, std::to_string(tasks), duration_text(call.ns), task_label(call.task)});
  }
  return table.text(layout.margin) + layout.more(names.size(), layout.calls, "calls in progress");
}

// "fsync 1.20 s, write 3.00 ms"
std::string sleeps_cell(std::vector<SyscallReport::Sleep> calls,
                        std::uint64_t SyscallReport::Sleep::* ns) {
  std::ranges::sort(calls, std::greater(), ns);
  std::vector<std::string> parts;
  for (const SyscallReport::Sleep& call : report::first_of(calls, 2)) {
    if (call.*ns == 0) break;
    parts.push_back((call.name.empty() ? "(no call)" : call.name) + " " + duration_text(call.*ns));
  }
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string sleepers_text(const SyscallReport& report, const CallLayout& layout) {
  if (!report.sleepers || report.sleepers->empty()) return "";
  report::TextTable table({"<task", "<blocked in", "<asleep in"});
  for (const auto& [task, calls] : report::first_of(*report.sleepers, layout.tasks)) {
    table.add({task_label(task), sleeps_cell(calls, &SyscallReport::Sleep::blocked_ns),
               sleeps_cell(calls, &SyscallReport::Sleep::sleep_ns)});
  }
  return table.text(layout.margin) + layout.more(report.sleepers->size(), layout.tasks, "tasks");
}

std::string gap_text(const SyscallReport& report, const CallLayout& layout) {
  if (!report.longest_gap) return "";
  const SyscallReport::Gap& gap = *report.longest_gap;
  return fmt::format("{}The longest time between two calls was {}, in {} after {}\n", layout.margin,
                     duration_text(gap.ns), printable(task_label(gap.task)), printable(gap.after));
}

std::string whole_run_text(const SyscallReport& report) {
  const auto part = [](std::string_view heading, const std::string& body) {
    return body.empty() ? "" : fmt::format("\n{}{}", heading, body);
  };
  std::uint64_t calls = 0;
  for (const Call& call : report.calls) calls += call.calls;
  return fmt::format(" System calls: {} in {} s, by their total time\n{}\n{}{}{}{}\n", calls,
                     report::seconds_cell(report.end_ns - report.start_ns),
                     coverage_line(report.coverage), calls_text(report, {}),
                     part("", gap_text(report, {})),
                     part(" Calls that had not returned, and are not counted above\n\n",
                          in_progress_text(report, {})),
                     part(" Where tasks were blocked or asleep\n\n", sleepers_text(report, {})));
}

Json call_json(const Call& call) {
  return {{"name", call.name},
          {"calls", call.calls},
          {"errors", call.errors},
          {"total_ns", call.times.total_ns},
          {"p50_ns", call.times.p50_ns},
          {"p99_ns", call.times.p99_ns},
          {"max_ns", call.times.max_ns},
          {"top_errno", call.errors > 0 ? Json(errno_name(call.top_errno)) : Json()},
          {"top_errno_count", call.top_errno_count},
          {"max_at_ns", call.worst_at_ns},
          {"max_task", call.worst_task ? task_object(*call.worst_task, Json::object()) : Json()}};
}

Json sleeper_json(const SyscallReport::Sleeper& sleeper) {
  const auto sleep_json = [](const SyscallReport::Sleep& call) -> Json {
    return {{"name", report::text_or_null(call.name)},
            {"sleep_ns", call.sleep_ns},
            {"blocked_ns", call.blocked_ns}};
  };
  return task_object(sleeper.task, {{"calls", report::json_array(sleeper.calls, sleep_json)}});
}

Json in_progress_json(const SyscallReport::InProgress& call) {
  return task_object(call.task, {{"name", call.name}, {"ns", call.ns}});
}

Json call_details_json(const SyscallReport& report) {
  const auto& gap = report.longest_gap;
  return {
      {"window", {{"start_ns", report.start_ns}, {"end_ns", report.end_ns}}},
      {"source", report.source},
      {"covers", coverage_json(report.coverage)},
      {"unpaired", report.unpaired},
      {"longest_gap",
       gap ? task_object(gap->task, {{"after", gap->after}, {"ns", gap->ns}, {"at_ns", gap->at_ns}})
           : Json()},
      {"in_progress", Json::array()},
      {"sleeps", report.sleepers ? Json::array() : Json()}};
}

struct ShownCalls {
  std::shared_ptr<const SyscallReport> report;
  std::optional<std::uint64_t> interval_ns;

  static std::string text(const ShownCalls& shown) {
    const SyscallReport& report = *shown.report;
    if (!shown.interval_ns) return whole_run_text(report);
    const CallLayout layout{interval_margin(*shown.interval_ns), 8, 4};
    return calls_text(report, layout) + in_progress_text(report, layout) +
           sleepers_text(report, layout) + gap_text(report, layout);
  }
  static std::string no_text(const ShownCalls&) { return ""; }
  static Json table(const ShownCalls& shown) {
    return report::json_array(shown.report->calls, call_json);
  }
  static Json details(const ShownCalls& shown) { return call_details_json(*shown.report); }
  static LongLists lists(const ShownCalls& shown) {
    const SyscallReport& report = *shown.report;
    LongLists all{{"in_progress", report.in_progress.size(),
                   [&](std::size_t i) { return in_progress_json(report.in_progress[i]); }}};
    if (!report.sleepers) return all;
    all.push_back({"sleeps", report.sleepers->size(),
                   [&](std::size_t i) { return sleeper_json((*report.sleepers)[i]); }});
    return all;
  }
};

// The time between calls, and for each name the longest call that returned.
std::vector<Extreme> extremes_of_calls(const SyscallReport& report) {
  std::vector<Extreme> extremes;
  for (const Call& call : report.calls) {
    // How long an idle task waited for work says nothing.
    constexpr std::uint64_t kBusyCalls = 100;
    if (!call.times.max_ns || (waits_for_work(call.name) && call.times.count < kBusyCalls))
      continue;
    extremes.push_back({call.name, *call.times.max_ns,
                        call.worst_task ? "in " + task_label(*call.worst_task) : "",
                        waits_for_work(call.name)});
  }
  if (const auto& gap = report.longest_gap) {
    extremes.push_back({"the code between two calls", gap->ns,
                        fmt::format("in {} after {}", task_label(gap->task), gap->after)});
  }
  return extremes;
}

Sections sections_of_calls(SyscallReport report, std::optional<std::uint64_t> interval_ns) {
  sort_report(report);
  const ShownCalls shown{std::make_shared<SyscallReport>(std::move(report)), interval_ns};
  return {report::make_section<ShownCalls::text, ShownCalls::table>("syscalls", shown),
          report::make_section<ShownCalls::no_text, ShownCalls::details, ShownCalls::lists>(
              "syscall_details", shown)};
}

}  // namespace

Sections syscall_sections(SyscallReport report) {
  return sections_of_calls(std::move(report), std::nullopt);
}

Sections syscall_interval_sections(SyscallReport report, std::uint64_t time_ns) {
  std::vector<Extreme> extremes = extremes_of_calls(report);
  Sections sections = sections_of_calls(std::move(report), time_ns);
  sections.front() = std::make_shared<IntervalSection>(sections.front(), std::move(extremes));
  return sections;
}

}  // namespace forge_stat::analysis
