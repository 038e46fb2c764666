// Which groups hold the counters as time passes, and what they count.

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "fake/fake_kernel.hpp"

namespace forge_stat::fake {
namespace {

std::uint64_t share(std::uint64_t amount, std::uint64_t part, std::uint64_t whole) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(amount) * part / whole);
}

// One PMU on one CPU, being filled with groups.
class Bank {
 public:
  explicit Bank(const Pmu& pmu)
      : free_{pmu.counters - pmu.stolen_counters, pmu.cycle_counter && !pmu.stolen_cycle_counter},
        used_(pmu.stolen_counters > 0 || pmu.stolen_cycle_counter) {}

  // Once a flexible group has been turned away, those behind it are not even tried.
  bool admit(Event& leader) {
    const bool admitted = !blocked_ && take(leader);
    if (!leader.attr.pinned) {
      if (first_flexible_ == nullptr) first_flexible_ = &leader;
      if (leader.task != -1 && first_on_task_ == nullptr) first_on_task_ = &leader;
      blocked_ = !admitted;
    }
    return admitted;
  }

  [[nodiscard]] bool crowded() const { return blocked_; }

  // The CPU's groups and the task's groups queue separately.
  void rotate(std::uint64_t turn) const {
    first_flexible_->turn = turn;
    if (first_on_task_ != nullptr) first_on_task_->turn = turn;
  }

 private:
  bool take(const Event& leader) {
    if (exclusive_ || (leader.attr.exclusive && used_)) return false;
    Counters left = free_;
    for (const Event* event : leader.group) {
      if (event->enabled && !left.take(*event)) return false;
    }
    free_ = left;
    used_ = true;
    exclusive_ = leader.attr.exclusive;
    return true;
  }

  Counters free_;
  bool used_;
  bool exclusive_ = false;
  bool blocked_ = false;
  Event* first_flexible_ = nullptr;
  Event* first_on_task_ = nullptr;
};

}  // namespace

void FakeKernel::run(pid_t pid, int cpu, std::uint64_t ns, const Work& work) {
  if (!online_.contains(cpu) || ns == 0) {
    throw std::logic_error("a fake task needs an online CPU and some time to run");
  }
  pass_time(living(pid), cpu, ns, work);
}

void FakeKernel::idle(std::uint64_t ns) { pass_time(-1, -1, ns, {}); }

void FakeKernel::pass_time(pid_t task, int cpu, std::uint64_t ns, const Work& work) {
  for (const int each : online_) {
    Slice slice{.task = each == cpu ? task : -1, .cpu = each, .length = ns, .work = &work};
    slice.busy_cpu = cpu;
    // Ticks matter only while groups are taking turns.
    for (bool crowded = true; slice.to < ns;) {
      const std::uint64_t to_tick = machine_.rotation_ns - (now_ + slice.to) % machine_.rotation_ns;
      slice.from = slice.to;
      slice.to = crowded ? std::min(ns, slice.from + to_tick) : ns;
      slice.ends_on_tick = slice.to - slice.from == to_tick;
      crowded = run_slice(slice);
    }
  }
  now_ += ns;
}

// Starting an event on a CPU or on the calling thread schedules it at once.
void FakeKernel::settle(const Event& started) {
  if (!started.leads() || (started.task != kSelf && started.task != -1)) return;
  const Work none;
  const int cpu = started.task == kSelf ? current_cpu_ : started.cpu;
  const std::uint64_t ns = started.task == kSelf ? machine_.start_ns : 0;
  run_slice(
      {.task = started.task, .cpu = cpu, .to = ns, .length = ns, .work = &none, .task_only = true});
}

// Returns whether a flexible group had to wait.
bool FakeKernel::run_slice(const Slice& slice) {
  std::map<const Pmu*, Bank> banks;
  for (Event* leader : contenders(slice)) {
    bool running = can_run_on(*leader, slice.cpu) && !(slice.task_only && has(Defect::starts_late));
    if (const Pmu* pmu = leader->group_pmu(); running && pmu != nullptr) {
      running = banks.try_emplace(pmu, *pmu).first->second.admit(*leader);
      if (!running && leader->attr.pinned && !has(Defect::pinned_never_fails)) {
        leader->failed = true;
        leader->enabled = false;
        continue;
      }
    }
    if (leader->task != -1 || !slice.task_only) credit(*leader, slice, running);
  }
  bool crowded = false;
  for (const auto& [pmu, bank] : banks) {
    if (!bank.crowded()) continue;
    crowded = true;
    if (slice.ends_on_tick && !has(Defect::never_rotates)) bank.rotate(next_turn_++);
  }
  return crowded;
}

// The leaders whose enabled time grows, in the order in which they are offered counters.
std::vector<Event*> FakeKernel::contenders(const Slice& slice) {
  const std::string cgroup = slice.task == -1 ? "" : tasks_.at(slice.task).cgroup + "/";
  std::vector<Event*> found;
  for (Event& event : events_) {
    if (!event.leads() || event.detached) continue;
    if (!event.enabled && !has(Defect::members_ignore_leader)) continue;
    const bool in_cgroup = event.cgroup.empty() || cgroup.starts_with(event.cgroup + "/");
    if (event.task == -1 ? event.cpu == slice.cpu && in_cgroup : event.task == slice.task) {
      found.push_back(&event);
    }
  }
  const auto rank = [](const Event* event) {
    return std::tuple(!event->attr.pinned, event->task != -1, event->turn);
  };
  std::sort(found.begin(), found.end(),
            [&](const Event* a, const Event* b) { return rank(a) < rank(b); });
  return found;
}

bool FakeKernel::can_run_on(const Event& leader, int cpu) const {
  if (leader.cpu != -1 && leader.cpu != cpu && !has(Defect::ignores_bound_cpu)) return false;
  if (has(Defect::ignores_core_type)) return true;
  if (machine_.software_led_copies_run_anywhere && leader.original != nullptr &&
      !leader.needs_counter())
    return true;
  const Pmu* pmu = leader.group_pmu();
  return pmu == nullptr || pmu->cpus.empty() || pmu->cpus.contains(cpu);
}

void FakeKernel::credit(Event& leader, const Slice& slice, bool running) const {
  const std::uint64_t ns = slice.to - slice.from;
  // A sampler that overflows too often is throttled, and its whole group stops with it.
  Slice counted = slice;
  for (const Event* event : leader.group) {
    if (!event->enabled || event->attr.freq || event->attr.sample_period == 0) continue;
    const std::uint64_t samples = happened(*event, slice) / event->attr.sample_period;
    const std::uint64_t allowed = share(machine_.max_samples_per_second, ns, kSecond);
    if (samples > allowed)
      counted.to = std::min(counted.to, slice.from + share(ns, allowed, samples));
  }
  for (Event* event : leader.group) {
    if (!event->enabled && (event->leads() || !has(Defect::disabled_members_count))) continue;
    event->own.enabled_ns += ns;
    if (has(Defect::hides_multiplexing) && !running) event->own.running_ns += ns;
    if (!running || event->stalled) continue;
    event->own.running_ns += ns;
    event->own.count += happened(*event, counted);
  }
}

std::uint64_t FakeKernel::happened(const Event& event, const Slice& slice) const {
  if (event.is_software(PERF_COUNT_SW_TASK_CLOCK) || event.is_software(PERF_COUNT_SW_CPU_CLOCK)) {
    return slice.to - slice.from;
  }
  if (event.needs_counter() && has(Defect::counts_nothing)) return 0;
  const bool uncore = event.pmu != nullptr && event.pmu->kind == Pmu::Kind::uncore;
  if (uncore ? uncore_reader(*event.pmu, slice.busy_cpu) != event.cpu : slice.task == -1) return 0;
  std::uint64_t total = 0;
  for (const Amount& amount : *slice.work) {
    if (amount.type != event.attr.type || amount.config != event.plain_config()) continue;
    // A fraction is counted in the modes of its slots.
    const perf_event_attr& modes = event.is_fraction() ? event.leader->attr : event.attr;
    if (!modes.exclude_user) total += amount.user;
    if (!modes.exclude_kernel || has(Defect::ignores_exclude_kernel)) total += amount.kernel;
  }
  if (total == 0) return 0;
  return share(total, slice.to, slice.length) - share(total, slice.from, slice.length);
}

}  // namespace forge_stat::fake
