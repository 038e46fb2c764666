#include "count/target.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/format.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::impl {
namespace {

void sort_unique(std::vector<pid_t>& ids) {
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

std::vector<Spot> spots_of(const Target& target) {
  std::vector<Spot> spots;
  spots.reserve(target.ids.size() + target.cpus.size());
  for (const pid_t tid : target.ids) spots.push_back({.tid = tid});
  for (const int cpu : target.cpus) spots.push_back({.cpu = cpu});
  return spots;
}

std::vector<Spot> threads_of(const Target& target, const Procfs& procfs) {
  Target threads{.kind = Target::Kind::threads};
  for (const pid_t pid : target.ids) procfs.list_threads(pid, threads.ids);
  sort_unique(threads.ids);
  return spots_of(threads);
}

std::size_t newcomers(const std::vector<Spot>& before, const std::vector<Spot>& now) {
  return std::count_if(now.begin(), now.end(), [&](const Spot& spot) {
    return !std::binary_search(before.begin(), before.end(), spot);
  });
}

void validate(Target& target, const Roots& roots) {
  if (target.counts_cpus()) {
    const CpuSet online = online_cpus(roots);
    if (target.cpus.empty()) target.cpus = online;
    for (const int cpu : target.cpus) {
      if (online.contains(cpu)) continue;
      throw Error(
          fmt::format("CPU {} is not online: the online CPUs are {}", cpu, online.to_string()),
          ENODEV);
    }
  }
  if (target.kind != Target::Kind::processes && target.kind != Target::Kind::threads) return;
  const bool processes = target.kind == Target::Kind::processes;
  const Procfs procfs(roots.procfs);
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

}  // namespace forge_stat::impl
