#include "attach/target.hpp"

#include <algorithm>
#include <cerrno>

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

std::vector<kernel::Location> locations_of(const Target& target, const Roots& roots) {
  std::vector<pid_t> threads;
  if (target.kind == Target::Kind::processes) {
    const kernel::Procfs procfs(roots.procfs);
    for (const pid_t pid : target.ids) procfs.list_threads(pid, threads);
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
    if (!process && !target.skip_inaccessible) {
      throw system_error(
          fmt::format("cannot attach to {} {}", processes ? "process" : "thread", id), ESRCH);
    }
    if (process && processes) id = static_cast<pid_t>(*process);
  }
  sort_unique(target.ids);
}

}  // namespace forge_stat::attach
