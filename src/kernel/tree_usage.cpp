#include "kernel/tree_usage.hpp"

#include <vector>

#include "base/clock.hpp"
#include "kernel/procfs.hpp"

namespace forge_stat::kernel {
namespace {

Reading<Usage> usage_of_threads(const Procfs& procfs, pid_t pid) {
  const auto peak_kib = procfs.status(pid, "VmHWM");
  if (!peak_kib) return peak_kib.failure();
  Usage usage;
  if (*peak_kib) usage.max_rss = **peak_kib * 1024;  // A zombie has no memory.
  std::vector<pid_t> threads;
  if (const Reading<> listed = procfs.list_threads(pid, threads); !listed) return listed.failure();
  for (const pid_t tid : threads) {
    const Reading<std::uint64_t> switches = procfs.switches(tid);
    if (switches.failed()) return switches.failure();
    if (switches) usage.switches += *switches;
  }
  return usage;
}

// Its children are listed first, so that one which is reaped meanwhile turns up as gone.
Reading<Usage> visit_process(const Procfs& procfs, pid_t pid, bool detailed,
                             std::vector<pid_t>& pending) {
  if (const Reading<> listed = procfs.list_children(pid, pending); !listed) return listed.failure();
  const Reading<TaskStat> stat = procfs.process(pid);
  if (!stat) return stat.failure();
  const Reading<Usage> details = detailed ? usage_of_threads(procfs, pid) : Usage();
  if (!details) return details;
  return stat->with_reaped() += *details;
}

}  // namespace

// Parents are read before their children, so a child that is reaped in between is missed rather
// than counted twice. Then we try again.
Reading<Usage> usage_of_descendants(pid_t ancestor, bool detailed) {
  constexpr int kAttempts = 3;
  const Procfs procfs("/proc");
  for (int attempt = 1;; ++attempt) {
    std::vector<pid_t> pending;
    if (const auto listed = procfs.list_children(ancestor, pending); !listed)
      return Unreadable{listed.failure().reason};
    Usage total;
    bool missed = false;
    while (!pending.empty()) {
      const pid_t pid = pending.back();
      pending.pop_back();
      const Reading<Usage> usage = visit_process(procfs, pid, detailed, pending);
      if (usage.failed()) return usage;
      if (usage) total += *usage;
      missed = missed || usage.gone();
    }
    if (missed) total.rounding += monotonic_ns();
    if (!missed || attempt == kAttempts) return total;
  }
}

}  // namespace forge_stat::kernel
