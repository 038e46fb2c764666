#include "collect/ledger.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "analysis/syscalls/syscall_names.hpp"

namespace forge_stat::collect {
namespace {

std::uint64_t time_between(std::uint64_t from, std::uint64_t to) { return to - std::min(from, to); }

std::int64_t change_from(std::uint64_t before, std::uint64_t after) {
  return static_cast<std::int64_t>(after - before);
}

// Adds the maximum as it is, and the bucket's other values as their mean, so the total is exact.
// Returns whether the maximum is a new one.
bool add_bucket(analysis::Distribution& values, const bpf_sum& sum) {
  const bool worst = sum.max >= values.max();
  values.add(sum.max);
  if (const std::uint64_t others = sum.count - 1) {
    const std::uint64_t rest = sum.total - sum.max;
    values.add(rest / others, others - rest % others);
    values.add(rest / others + 1, rest % others);
  }
  return worst;
}

}  // namespace

Ledger::Ledger(const CpuSet& online, bool with_intervals) : periods_(with_intervals ? 2 : 1) {
  names_[0] = std::make_shared<report::TaskName>(report::TaskName{0, 0, "idle"});
  for (Period& period : periods_) {
    for (const int cpu : online) {
      period.cpus.resize(cpu + 1);
      period.cpus[cpu].shown = true;
    }
  }
}

const SharedName& Ledger::name_of(std::uint32_t serial) {
  SharedName& name = names_[serial];
  if (!name) name = std::make_shared<report::TaskName>(report::TaskName{.comm = "?"});
  return name;
}

TaskSums& Ledger::sums_of(Period& period, std::uint32_t serial) {
  TaskSums& task = period.tasks[serial];
  if (!task.name) task.name = name_of(serial);
  return task;
}

void Ledger::set_clock(const bpf_globals& globals) {
  const bool reopened = globals.opened_at != clock_.opened_at;
  clock_ = globals;
  const std::uint64_t before = now_;
  now_ = globals.is_open != 0 ? std::max(globals.swapped_at, globals.opened_at) : globals.closed_at;
  for (Period& period : periods_) {
    if (period.start_ns == 0 && (reopened || globals.is_open != 0))
      period.start_ns = globals.opened_at;
    if (period.start_ns != 0) period.end_ns = std::max(period.start_ns, now_);
    if (now_ != before) period.in_progress.clear();
  }
}

void Ledger::take_sum(const bpf_sum_key& key, const bpf_sum& sum) {
  for (Period& period : periods_) {
    if (key.kind == SUM_ERRORS) {
      period.calls[key.what].tally.errors[key.detail] += sum.count;
    } else if (key.kind == SUM_CALLS) {
      Period::Calls& calls = period.calls[key.what];
      if (!add_bucket(calls.tally.times, sum)) continue;
      calls.tally.worst_at_ns = sum.max_at;
      calls.worst_task = name_of(sum.max_serial);
    } else if (TaskSums& task = sums_of(period, key.owner); key.kind == SUM_WAITS) {
      task.scheduled = true;
      if (add_bucket(task.waits, sum)) task.worst_wait_at = sum.max_at;
    } else if (key.kind == SUM_HOLDER) {
      task.add_holder(name_of(key.what), sum.total);
    } else if (key.kind == SUM_MOVES) {
      task.scheduled = true;
      task.migrations += sum.count;
      period.moves[{key.what, key.detail}] += sum.count;
    } else {
      task.sleeps[{key.what, key.kind == SUM_BLOCKED ? STATE_BLOCKED : STATE_ASLEEP}] +=
          static_cast<std::int64_t>(sum.total);
    }
  }
}

Ledger::Booked Ledger::as_of_now(const bpf_task& task) const {
  Booked now{.switches_in = task.switches_in};
  std::ranges::copy(task.ns, now.ns.begin());
  if (task.died_in_window != 0 || task.first_seen == 0) return now;
  const bool current = task.since >= clock_.opened_at;
  const auto state = current ? static_cast<bpf_state>(task.state) : STATE_UNKNOWN;
  std::uint64_t rest = time_between(task.since, now_);
  if (state == STATE_ASLEEP || state == STATE_BLOCKED) {
    const std::uint64_t slept =
        task.woken_at > task.since ? std::min(rest, task.woken_at - task.since) : rest;
    now.ns[state] += slept;
    rest -= slept;
    now.sleep = {task.in_call != 0 ? task.call : NO_CALL, state};
    if (task.call_since >= clock_.opened_at) now.sleep_ns = slept;
  }
  // A wait has no length until it ends, which it still may while the window is open.
  if (state == STATE_UNKNOWN || clock_.is_open == 0) now.ns[STATE_UNKNOWN] += rest;
  if (task.queued_at >= clock_.opened_at && static_cast<std::size_t>(task.cpu) < cpus_.size()) {
    now.queue = task.cpu;
    now.queued_ns = time_between(task.queued_at, now_);
  }
  return now;
}

void Ledger::take_task(const bpf_task& task) {
  const char* const comm = reinterpret_cast<const char*>(task.comm);
  report::TaskName& name = *name_of(task.serial) = {.comm{comm, strnlen(comm, sizeof(task.comm))}};
  if (task.tid > 0) name = {task.pid, task.tid, std::move(name.comm)};

  Booked& before = booked_[task.serial];
  Booked now = as_of_now(task);
  now.counted_exit = before.counted_exit;
  now.listed_at = before.listed_at;
  if (task.since > now_) ahead_of_sums_.push_back(task.serial);
  const bool changed = now.ns != before.ns || now.switches_in != before.switches_in;
  for (Period& period : periods_) {
    if (before.queued_ns > 0)
      period.cpus[before.queue].queued_ns -= change_from(0, before.queued_ns);
    if (now.queued_ns > 0) period.cpus[now.queue].queued_ns += change_from(0, now.queued_ns);
    if (task.chosen == NOT_CHOSEN || task.generation < clock_.run_generation || !changed) continue;
    TaskSums& sums = sums_of(period, task.serial);
    sums.scheduled = true;
    for (std::size_t state = 0; state < STATES; ++state)
      sums.ns[state] += change_from(before.ns[state], now.ns[state]);
    sums.switches_in += now.switches_in - before.switches_in;
    if (before.sleep_ns > 0) sums.sleeps[before.sleep] -= change_from(0, before.sleep_ns);
    if (now.sleep_ns > 0) sums.sleeps[now.sleep] += change_from(0, now.sleep_ns);
  }
  before = now;
  if (task.in_call != 0) take_call_in_progress(task, before);
  if (task.in_call == 0 && task.died_in_window == 0) take_open_gap(task);
}

// A task that hangs in its own code may never make another call.
void Ledger::take_open_gap(const bpf_task& task) {
  if (task.call_since < clock_.opened_at) return;
  const std::uint64_t ns = time_between(task.call_since, now_);
  for (Period& period : periods_) {
    if (ns <= period.longest_gap.gap_ns) continue;
    period.longest_gap = {0, ns, task.call_since, task.serial, task.call};
    period.longest_gap_task = name_of(task.serial);
  }
}

void Ledger::take_call_in_progress(const bpf_task& task, Booked& booked) {
  const std::string call = call_name(task.call);
  const bool exits = analysis::never_returns(call);
  if (exits && std::exchange(booked.counted_exit, true)) return;
  if (!exits && (task.call_since < clock_.opened_at || task.call_since > now_)) return;
  // While the window is closed, each reading is of the same moment.
  if (!exits && std::exchange(booked.listed_at, now_) == now_) return;
  for (Period& period : periods_) {
    if (exits) {
      ++period.calls[task.call].tally.untimed;
    } else if (task.died_in_window == 0) {
      period.in_progress.push_back({*name_of(task.serial), call, now_ - task.call_since});
    }
  }
}

void Ledger::take_live(const bpf_task& task) {
  if (task.first_seen != 0 || task.call_since != 0) take_task(task);
}

void Ledger::take_ended(const bpf_task& task) {
  to_close_.push_back(task.serial);
  take_task(task);
}

void Ledger::close_ended() {
  // A wait that is still going on may yet name a task that ended a while ago.
  for (; ended_names_.size() > STRETCHES_KEPT; ended_names_.pop_front())
    names_.erase(ended_names_.front());
  for (const std::uint32_t serial : std::exchange(to_close_, {})) {
    for (Period& period : periods_) period.end_task(serial, periods_.size() > 1);
    booked_.erase(serial);
    ended_names_.push_back(serial);
  }
  ahead_of_sums_.clear();
}

void Ledger::take_cpus(std::span<const bpf_cpu> cpus, const bpf_globals& globals) {
  cpus_.resize(cpus.size());
  // A period that is going on lacks its end. A reading that caught one half booked is far off.
  const std::uint64_t imbalance_ns =
      globals.imbalance_ns + (is_imbalanced(globals.balance) != 0 ? now_ : 0);
  const bool plausible = imbalance_ns <= now_ - total().start_ns;
  const std::uint64_t more_ns = plausible ? time_between(total().imbalance_ns, imbalance_ns) : 0;
  for (Period& period : periods_) {
    period.imbalance_ns += more_ns;
    period.cpus.resize(std::max(period.cpus.size(), cpus.size()));
    for (std::size_t number = 0; number < cpus.size(); ++number) {
      const bpf_cpu& now = cpus[number];
      const bpf_cpu& before = cpus_[number];
      CpuSums& sums = period.cpus[number];
      sums.busy_ns += now.busy_ns - before.busy_ns;
      sums.idle_ns += now.idle_ns - before.idle_ns;
      sums.queued_ns += change_from(before.queued_ns, now.queued_ns);
      sums.peak = std::max(sums.peak, now.cut.queue);
      sums.shown = sums.shown || sums.busy_ns > 0;
      period.gaps += now.gaps - before.gaps;
      period.unpaired += now.unpaired - before.unpaired;
      if (now.cut.gap_ns <= period.longest_gap.gap_ns) continue;
      period.longest_gap = now.cut;
      period.longest_gap_task = name_of(now.cut.gap_serial);
    }
  }
  std::ranges::copy(cpus, cpus_.begin());
}

Period Ledger::next_interval() {
  Period ended = std::exchange(periods_.back(), {});
  Period& next = periods_.back();
  // While the window is closed, the next interval begins when it opens again.
  if (clock_.is_open != 0) next.start_ns = ended.end_ns;
  for (const CpuSums& cpu : ended.cpus) next.cpus.push_back({.shown = cpu.shown});
  // A sleep that ended just after the swap has been taken back already, and its sum is yet to come.
  for (const std::uint32_t serial : ahead_of_sums_) {
    const auto task = ended.tasks.find(serial);
    if (task == ended.tasks.end()) continue;
    for (const auto& [where, ns] : task->second.sleeps) {
      if (ns < 0) sums_of(next, serial).sleeps[where] = ns;
    }
  }
  return ended;
}

}  // namespace forge_stat::collect
