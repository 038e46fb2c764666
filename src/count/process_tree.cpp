#include "count/process_tree.hpp"

#include <algorithm>

namespace forge_stat::count {

ProcessTree::ProcessTree(const std::string& procfs, std::span<const pid_t> roots)
    : procfs_(procfs) {
  known_.reserve(kExpectedSize);
  before_.reserve(kExpectedSize);
  children_.reserve(kExpectedSize);
  for (const pid_t pid : roots) {
    if (const auto stat = stat_of(pid)) known_.push_back({pid, *stat});
  }
  add_descendants(true);
}

const ProcessTree::Process* ProcessTree::find(const std::vector<Process>& processes, pid_t pid) {
  const auto found =
      std::ranges::find_if(processes, [&](const Process& process) { return process.pid == pid; });
  return found == processes.end() ? nullptr : &*found;
}

// Our own times can be had without /proc's rounding.
std::optional<kernel::TaskStat> ProcessTree::stat_of(pid_t pid) const {
  auto stat = procfs_.process(pid);
  if (!stat || pid != getpid()) return stat;
  const auto take = [](int whose, std::uint64_t& user_ns, std::uint64_t& system_ns) {
    rusage usage{};
    getrusage(whose, &usage);
    user_ns = kernel::Usage::from(usage).user_ns;
    system_ns = kernel::Usage::from(usage).system_ns;
  };
  take(RUSAGE_SELF, stat->user_ns, stat->system_ns);
  take(RUSAGE_CHILDREN, stat->reaped_user_ns, stat->reaped_system_ns);
  return stat;
}

void ProcessTree::add_descendants(bool first_time) {
  for (std::size_t parent = 0; parent < known_.size(); ++parent) {
    children_.clear();
    procfs_.list_children(known_[parent].pid, children_);
    const bool counted = known_[parent].counted && !first_time;
    for (const pid_t child : children_) {
      if (find(known_, child) != nullptr) continue;
      if (const auto stat = stat_of(child)) known_.push_back({child, *stat, counted});
    }
  }
}

// A reaped process's time passes to its parent, and so on up to the first ancestor still alive.
void ProcessTree::account_for(const Process& gone) {
  const Process* heir = &gone;
  for (std::size_t steps = 0; heir != nullptr && find(known_, heir->pid) == nullptr; ++steps) {
    heir = steps < before_.size() ? find(before_, heir->stat.parent) : nullptr;
    if (heir != nullptr && heir->stat.ignores_sigchld) heir = nullptr;
  }
  const bool taken_over = heir != nullptr && heir->counted;
  if (gone.counted && !taken_over) departed_ += gone.stat.with_reaped();
  if (!gone.counted && taken_over) foreign_ += gone.stat.with_reaped();
}

kernel::Usage ProcessTree::read() {
  // Parents come before their children, so a child reaped meanwhile is never counted twice.
  before_.swap(known_);
  known_.clear();
  for (const Process& process : before_) {
    const auto stat = stat_of(process.pid);
    if (stat && stat->started == process.stat.started) {
      known_.push_back({process.pid, *stat, process.counted});
    }
  }
  if (known_.size() < before_.size()) {
    for (const Process& process : before_) {
      if (find(known_, process.pid) == nullptr) account_for(process);
    }
  }
  add_descendants(false);

  kernel::Usage total = departed_;
  for (const Process& process : known_) {
    if (process.counted) total += process.stat.with_reaped();
  }
  return total.since(foreign_);
}

}  // namespace forge_stat::count
