// Follows a tree of processes through /proc, for process_tree_usage().

#include <algorithm>
#include <memory>

#include "count/usage_source.hpp"
#include "kernel/procfs.hpp"

namespace forge_stat::count {
namespace {

struct Process {
  pid_t pid = 0;
  kernel::TaskStat stat;
  // Processes that were there before us are not counted. They are followed all the same, because
  // their time turns up in their parent's when it reaps them.
  bool counted = true;
};

const Process* find(const std::vector<Process>& processes, pid_t pid) {
  const auto found = std::ranges::find(processes, pid, &Process::pid);
  return found == processes.end() ? nullptr : &*found;
}

class ProcessTree {
 public:
  ProcessTree(const std::string& procfs, std::span<const pid_t> roots) : procfs_(procfs) {
    known_.reserve(kExpectedSize);
    before_.reserve(kExpectedSize);
    children_.reserve(kExpectedSize);
    for (const pid_t pid : roots) {
      if (const auto stat = stat_of(pid)) known_.push_back({pid, *stat});
    }
    add_descendants(true);
  }

  // A running total. It allocates only when the tree outgrows kExpectedSize.
  kernel::Usage read() {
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

 private:
  static constexpr std::size_t kExpectedSize = 256;

  // Our own times can be had without /proc's rounding.
  [[nodiscard]] std::optional<kernel::TaskStat> stat_of(pid_t pid) const {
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

  void add_descendants(bool first_time) {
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
  void account_for(const Process& gone) {
    const Process* heir = &gone;
    for (std::size_t steps = 0; heir != nullptr && find(known_, heir->pid) == nullptr; ++steps) {
      heir = steps < before_.size() ? find(before_, heir->stat.parent) : nullptr;
      if (heir != nullptr && heir->stat.ignores_sigchld) heir = nullptr;
    }
    const bool taken_over = heir != nullptr && heir->counted;
    if (gone.counted && !taken_over) departed_ += gone.stat.with_reaped();
    if (!gone.counted && taken_over) foreign_ += gone.stat.with_reaped();
  }

  kernel::Procfs procfs_;
  std::vector<Process> known_;
  std::vector<Process> before_;
  std::vector<pid_t> children_;
  kernel::Usage departed_;  // Of counted processes whose time none in the tree has taken over.
  kernel::Usage foreign_;   // Of uncounted processes whose time a counted one has taken over.
};

}  // namespace

UsageSource process_tree_usage(const Roots& roots, std::span<const pid_t> processes) {
  const auto tree = std::make_shared<ProcessTree>(roots.procfs, processes);
  return {[tree](std::span<kernel::Usage> totals) { totals[0] = tree->read(); }, true};
}

}  // namespace forge_stat::count
