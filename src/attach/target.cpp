#include "attach/target.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "kernel/procfs.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::attach {
namespace {

void sort_unique(std::vector<pid_t>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

std::vector<pid_t> children_of(std::span<const pid_t> processes, const Roots& roots) {
  const kernel::Procfs procfs(roots.procfs);
  std::vector<pid_t> children;
  for (const pid_t pid : processes)
    procfs.list_children(pid, children).throw_if_failed("cannot list the target's children");
  std::erase(children, getpid());
  return children;
}

std::vector<pid_t> tasks_of(const Target& target, const Roots& roots) {
  std::vector<pid_t> all = target.ids;
  for (std::size_t first = 0; target.children && first < all.size();) {
    const std::vector<pid_t> next =
        children_of(std::span(all).subspan(std::exchange(first, all.size())), roots);
    all.insert(all.end(), next.begin(), next.end());
  }
  sort_unique(all);
  return all;
}

std::vector<kernel::Location> locations_of(const Target& target, const Roots& roots) {
  std::vector<pid_t> threads;
  if (target.kind == Target::Kind::processes) {
    const kernel::Procfs procfs(roots.procfs);
    for (const pid_t pid : tasks_of(target, roots)) {
      const Reading<> listed = procfs.list_threads(pid, threads);
      if (!target.skip_inaccessible) listed.throw_if_failed("cannot list the target's threads");
      // Opening the main thread will then count it, or report it.
      if (listed.failed()) threads.push_back(pid);
    }
    sort_unique(threads);
  } else {
    threads = target.ids;
  }
  std::vector<kernel::Location> locations;
  for (const pid_t tid : threads) locations.push_back({tid});
  for (const int cpu : target.cpus) locations.push_back({-1, cpu});
  return locations;
}

std::size_t count_new_threads(const std::vector<kernel::Location>& before,
                              const std::vector<kernel::Location>& now) {
  return std::ranges::count_if(now, [&](const kernel::Location& location) {
    return !std::ranges::binary_search(before, location);
  });
}

void validate(Target& target, const Roots& roots) {
  if (target.counts_cpus()) {
    const CpuSet online = kernel::online_cpus(roots);
    if (target.cpus.empty()) target.cpus = online;
    for (const int cpu : target.cpus) {
      if (online.contains(cpu)) continue;
      throw Error(
          fmt::format("CPU {} is not online: the online CPUs are {}", cpu, online.to_string()),
          ENODEV);
    }
  }
  if (!target.has_running_tasks()) return;
  const bool processes = target.kind == Target::Kind::processes;
  const kernel::Procfs procfs(roots.procfs);
  for (pid_t& id : target.ids) {
    const auto process = procfs.status(id, "Tgid");
    if (!target.skip_inaccessible && (!process || !*process)) {
      const std::string operation =
          fmt::format("cannot attach to {} {}", processes ? "process" : "thread", id);
      process.throw_if_failed(operation);
      throw system_error(operation, ESRCH);
    }
    if (process && *process && processes) id = static_cast<pid_t>(**process);
  }
  sort_unique(target.ids);
}

}  // namespace forge_stat::attach
