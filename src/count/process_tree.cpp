// Follows a tree of processes through /proc, for process_tree_usage().

#include <algorithm>
#include <memory>
#include <utility>

#include "base/clock.hpp"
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
  ProcessTree(const std::string& procfs, const attach::Target& target) : procfs_(procfs) {
    known_.reserve(kExpectedSize);
    before_.reserve(kExpectedSize);
    children_.reserve(kExpectedSize);
    for (const pid_t pid : target.ids) {
      const Reading<kernel::TaskStat> stat = stat_of(pid);
      if (stat) known_.push_back({pid, *stat});
      if (stat.failed()) first_look_ = stat.failure();
    }
    if (first_look_) first_look_ = add_descendants(target.children);
  }

  // A running total. It allocates only when the tree outgrows kExpectedSize.
  Reading<kernel::Usage> read() {
    // Without it, nothing tells the old processes from the new.
    if (!first_look_) return first_look_.failure();
    if (const Reading<> updated = update_known(); !updated) return updated.failure();
    if (const Reading<> added = add_descendants(true); !added) return added.failure();
    kernel::Usage total = departed_;
    for (const Process& process : known_) {
      if (process.counted) total += process.stat.with_reaped();
    }
    return total.since(foreign_);
  }

 private:
  static constexpr std::size_t kExpectedSize = 256;

  // Our own times can be had without /proc's rounding.
  Reading<kernel::TaskStat> stat_of(pid_t pid) const {
    const Reading<kernel::TaskStat> stat = procfs_.process(pid);
    if (!stat || pid != getpid()) return stat;
    const auto times_of = [](int whose) {
      rusage usage{};
      getrusage(whose, &usage);
      return kernel::Usage{kernel::Usage::from(usage).user_ns,
                           kernel::Usage::from(usage).system_ns};
    };
    kernel::TaskStat ours = *stat;
    ours.own = times_of(RUSAGE_SELF);
    ours.reaped = times_of(RUSAGE_CHILDREN);
    return ours;
  }

  // Parents come before their children, so a child reaped meanwhile is never counted twice.
  Reading<> update_known() {
    before_.swap(known_);
    known_.clear();
    for (const Process& process : before_) {
      const Reading<kernel::TaskStat> stat = stat_of(process.pid);
      if (stat.failed()) {
        before_.swap(known_);
        return stat.failure();
      }
      if (stat && stat->started == process.stat.started) {
        known_.push_back({process.pid, *stat, process.counted});
      }
    }
    const std::uint64_t now = monotonic_ns();
    const std::uint64_t unseen_ns = now - std::exchange(updated_at_, now);
    if (known_.size() == before_.size()) return {};
    for (const Process& process : before_) {
      if (find(known_, process.pid) == nullptr) account_for(process, unseen_ns);
    }
    return {};
  }

  // We may be a descendant ourselves, as with `-p $$`, but are no part of the target.
  Reading<> add_descendants(bool counts_them) {
    for (std::size_t parent = 0; parent < known_.size(); ++parent) {
      children_.clear();
      const Reading<> listed = procfs_.list_children(known_[parent].pid, children_);
      if (listed.failed()) return listed;
      const bool counted = known_[parent].counted && counts_them;
      for (const pid_t child : children_) {
        if (find(known_, child) != nullptr) continue;
        const Reading<kernel::TaskStat> stat = stat_of(child);
        if (stat.failed()) return stat.failure();
        if (stat) known_.push_back({child, *stat, counted && child != getpid()});
      }
    }
    return {};
  }

  // A reaped process's time passes to its parent, and so on up to the first ancestor still alive.
  void account_for(const Process& gone, std::uint64_t unseen_ns) {
    const Process* heir = &gone;
    for (std::size_t steps = 0; heir != nullptr && find(known_, heir->pid) == nullptr; ++steps) {
      heir = steps < before_.size() ? find(before_, heir->stat.parent) : nullptr;
      if (heir != nullptr && heir->stat.ignores_sigchld) heir = nullptr;
    }
    const bool taken_over = heir != nullptr && heir->counted;
    if (gone.counted && !taken_over) departed_ += gone.stat.with_reaped();
    if (!gone.counted && taken_over) foreign_ += gone.stat.with_reaped();
    // What it used after our last look is missing in the first case, and too much in the second.
    if (gone.counted != taken_over && !gone.stat.has_finished()) departed_.unseen_ns += unseen_ns;
  }

  kernel::Procfs procfs_;
  Reading<> first_look_;
  std::uint64_t updated_at_ = monotonic_ns();
  std::vector<Process> known_;
  std::vector<Process> before_;
  std::vector<pid_t> children_;
  kernel::Usage departed_;  // Of counted processes whose time none in the tree has taken over.
  kernel::Usage foreign_;   // Of uncounted processes whose time a counted one has taken over.
};

}  // namespace

UsageSource process_tree_usage(const Roots& roots, const attach::Target& target) {
  const auto tree = std::make_shared<ProcessTree>(roots.procfs, target);
  return {[tree](std::span<Reading<kernel::Usage>> totals) { totals[0] = tree->read(); }, true};
}

}  // namespace forge_stat::count
