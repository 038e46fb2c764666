#include "analysis/syscalls/syscall_books.hpp"

#include <utility>

#include "analysis/syscalls/syscall_names.hpp"

namespace forge_stat::analysis {

void SyscallBooks::add_call(CallId call, const report::TaskName& task, std::uint64_t begun_ns,
                            std::uint64_t ns, int error) {
  CallTally& tally = calls_[call];
  if (ns > tally.times.max() || !tally.worst_task) {
    tally.worst_task = task;
    tally.worst_at_ns = begun_ns;
  }
  tally.times.add(ns);
  if (error != 0) ++tally.errors[error];
}

void SyscallBooks::add_gap(CallId after, const report::TaskName& task, std::uint64_t at_ns,
                           std::uint64_t ns) {
  if (ns <= gap_.ns) return;
  gap_ = {task, "", ns, at_ns};
  gap_after_ = after;
}

void SyscallBooks::add_sleep(std::uint64_t serial, const report::TaskName& task, CallId call,
                             std::uint64_t sleep_ns, std::uint64_t blocked_ns) {
  Sleeper& sleeper = sleepers_[serial];
  sleeper.task = task;
  auto& [asleep, blocked] = sleeper.calls[call];
  asleep += sleep_ns;
  blocked += blocked_ns;
}

void SyscallBooks::end_thread(std::uint64_t serial, const report::TaskName& task) {
  const auto own = sleepers_.find(serial);
  if (own == sleepers_.end()) return;
  own->second.task = task;
  if (++ended_sleepers_ <= kMostEndedTasks) return;
  std::string comm = task.comm;
  if (ended_by_name_.size() >= kMostEndedNames && !ended_by_name_.contains(comm))
    comm = kOtherEndedTasks;
  Sleeper& sum = ended_by_name_[comm];
  sum.task = ended_tasks_name(comm);
  for (const auto& [call, ns] : own->second.calls) {
    sum.calls[call].first += ns.first;
    sum.calls[call].second += ns.second;
  }
  sleepers_.erase(own);
}

void SyscallBooks::fill(SyscallReport& report, const Namer& name_of) const {
  std::map<std::string, CallTally> by_name;
  for (const auto& [call, tally] : calls_) by_name[name_of(call)].merge(tally);
  report.unpaired += unpaired_;
  for (auto& [name, tally] : by_name) {
    if (!never_returns(name)) report.unpaired += std::exchange(tally.untimed, 0);
  }
  report.calls = call_rows(by_name);
  if (gap_.ns > 0) {
    report.longest_gap = gap_;
    report.longest_gap->after = name_of(gap_after_);
  }
  if (!report.sleepers) return;
  const auto add = [&](const Sleeper& sleeper) {
    SyscallReport::Sleeper& row = report.sleepers->emplace_back();
    row.task = sleeper.task;
    for (const auto& [call, ns] : sleeper.calls)
      row.calls.push_back({name_of(call), ns.first, ns.second});
  };
  for (const auto& entry : sleepers_) add(entry.second);
  for (const auto& entry : ended_by_name_) add(entry.second);
}

}  // namespace forge_stat::analysis
