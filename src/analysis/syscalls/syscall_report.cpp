#include "analysis/syscalls/syscall_report.hpp"

#include <algorithm>
#include <tuple>

namespace forge_stat::analysis {
namespace {

// Being blocked is rarer than being asleep, and more often the trouble, so it goes first. A task
// that slept nearly throughout is most likely idle, and goes last.
auto weight_of(const SyscallReport::Sleeper& sleeper, std::uint64_t window_ns) {
  std::pair<std::uint64_t, std::uint64_t> sum;
  for (const SyscallReport::Sleep& call : sleeper.calls)
    sum = {sum.first + call.blocked_ns, sum.second + call.sleep_ns};
  return std::tuple(sum.first, sum.second < window_ns / 20 * 19, sum.second);
}

void sort_sleeps(std::vector<SyscallReport::Sleep>& calls) {
  std::vector<SyscallReport::Sleep> sums;
  for (const SyscallReport::Sleep& call : calls) {
    if (call.sleep_ns == 0 && call.blocked_ns == 0) continue;
    auto same = std::ranges::find(sums, call.name, &SyscallReport::Sleep::name);
    if (same == sums.end()) same = sums.insert(same, {call.name});
    same->sleep_ns += call.sleep_ns;
    same->blocked_ns += call.blocked_ns;
  }
  std::ranges::sort(sums, std::greater(), [](const SyscallReport::Sleep& call) {
    return std::pair(call.sleep_ns + call.blocked_ns, std::string_view(call.name));
  });
  calls = std::move(sums);
}

}  // namespace

void CallTally::merge(const CallTally& other) {
  if (other.times.count() > 0 && other.times.max() >= times.max()) {
    worst_task = other.worst_task;
    worst_at_ns = other.worst_at_ns;
  }
  times.merge(other.times);
  untimed += other.untimed;
  for (const auto& [error, count] : other.errors) errors[error] += count;
}

std::vector<SyscallReport::Call> call_rows(const std::map<std::string, CallTally>& tallies) {
  std::vector<SyscallReport::Call> rows;
  for (const auto& [name, tally] : tallies) {
    SyscallReport::Call row{name, tally.times.count() + tally.untimed, tally.times.latencies()};
    if (row.calls == 0) continue;
    row.worst_task = tally.worst_task;
    row.worst_at_ns = tally.worst_at_ns;
    // What these return is a register of the code that the signal had interrupted.
    const bool can_fail = !name.ends_with("sigreturn");
    for (const auto& [error, count] : tally.errors) {
      if (!can_fail) break;
      row.errors += count;
      if (count > row.top_errno_count)
        std::tie(row.top_errno, row.top_errno_count) = std::pair(error, count);
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

void diagnose_unpaired(const SyscallReport& report, Diagnostics& diagnostics) {
  static constexpr Code<std::uint64_t, std::uint64_t> kSyscallsUnpaired{
      "syscalls_unpaired", Severity::warning,
      "{} entries or returns of system calls have no partner, as after a loss or when seccomp "
      "denies a call, so the table has only the other {} calls"};
  std::uint64_t calls = 0;
  for (const SyscallReport::Call& call : report.calls) calls += call.calls;
  // A few are cut off whenever counting is switched on or off.
  if (report.unpaired > 4 && report.unpaired > calls / 100)
    diagnostics.push_back(kSyscallsUnpaired(report.unpaired, calls));
}

void sort_report(SyscallReport& report) {
  std::ranges::sort(report.calls, [](const auto& a, const auto& b) {
    return std::tie(b.times.total_ns, a.name) < std::tie(a.times.total_ns, b.name);
  });
  std::ranges::sort(report.in_progress, [](const auto& a, const auto& b) {
    return std::tie(b.ns, a.task.tid) < std::tie(a.ns, b.task.tid);
  });
  if (!report.sleepers) return;
  for (SyscallReport::Sleeper& sleeper : *report.sleepers) sort_sleeps(sleeper.calls);
  std::erase_if(*report.sleepers, [](const auto& sleeper) { return sleeper.calls.empty(); });
  std::ranges::sort(
      *report.sleepers, [ns = report.end_ns - report.start_ns](const auto& a, const auto& b) {
        return std::pair(weight_of(b, ns), a.task.tid) < std::pair(weight_of(a, ns), b.task.tid);
      });
}

}  // namespace forge_stat::analysis
