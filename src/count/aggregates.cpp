#include "count/aggregates.hpp"

#include <array>
#include <map>

#include "base/format.hpp"
#include "kernel/procfs.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::count {
namespace {

struct AggregateKey {
  std::array<int, 4> order{};
  std::string id;
};

// On many Arm boards, each cluster numbers its cores from 0.
bool core_ids_repeat(const Roots& roots) {
  std::map<std::array<int, 3>, int> cluster_of;
  for (const int cpu : kernel::online_cpus(roots)) {
    const auto [socket, die, cluster, core] = kernel::position_of(roots, cpu);
    if (cluster_of.try_emplace({socket, die, core}, cluster).first->second != cluster) return true;
  }
  return false;
}

AggregateKey key_of_cpu(int cpu, Aggregation aggregation, int cache_level, bool cores_by_cluster,
                        const Roots& roots) {
  if (aggregation == Aggregation::cpu) return {{cpu}, fmt::format("CPU{}", cpu)};
  if (aggregation == Aggregation::node) {
    const int node = kernel::node_of(roots, cpu);
    return {{node}, fmt::format("N{}", node)};
  }
  const auto [socket, die, cluster, core] = kernel::position_of(roots, cpu);
  const std::string on_die = fmt::format("S{}-D{}", socket, die);
  switch (aggregation) {
    case Aggregation::core:
      if (!cores_by_cluster) return {{socket, die, core}, fmt::format("{}-C{}", on_die, core)};
      return {{socket, die, cluster, core}, fmt::format("{}-CLS{}-C{}", on_die, cluster, core)};
    case Aggregation::cluster:
      return {{socket, die, cluster}, fmt::format("{}-CLS{}", on_die, cluster)};
    case Aggregation::cache: {
      const auto [level, id] = kernel::cache_of(roots, cpu, cache_level);
      return {{socket, die, level, id}, fmt::format("{}-L{}-ID{}", on_die, level, id)};
    }
    case Aggregation::die:
      return {{socket, die}, on_die};
    default:
      return {{socket}, fmt::format("S{}", socket)};
  }
}

}  // namespace

std::vector<AggregateMembers> aggregates_of(std::span<const kernel::Location> locations,
                                            Aggregation aggregation, int cache_level,
                                            const Roots& roots) {
  std::optional<kernel::Procfs> procfs;
  if (aggregation == Aggregation::thread) procfs.emplace(roots.procfs);
  const bool cores_by_cluster = aggregation == Aggregation::core && core_ids_repeat(roots);
  std::map<std::array<int, 4>, AggregateMembers> ordered;
  for (std::size_t index = 0; index < locations.size(); ++index) {
    const auto [tid, cpu, is_cgroup] = locations[index];
    AggregateKey key;
    if (procfs) {
      key = {{tid}, fmt::format("{}-{}", procfs->comm(tid), tid)};
    } else if (aggregation != Aggregation::all) {
      key = key_of_cpu(cpu, aggregation, cache_level, cores_by_cluster, roots);
    }
    AggregateMembers& entry = ordered[key.order];
    entry.id = std::move(key.id);
    if (procfs) entry.thread = tid;
    entry.locations.push_back(index);
  }
  std::vector<AggregateMembers> aggregates;
  for (auto& entry : ordered) aggregates.push_back(std::move(entry.second));
  return aggregates;
}

std::vector<AggregateMembers> cores_among_cpus(std::span<const kernel::Location> cpus,
                                               bool show_threads, const Roots& roots) {
  std::vector<AggregateMembers> cores = aggregates_of(cpus, Aggregation::core, 0, roots);
  if (!show_threads) {
    for (AggregateMembers& core : cores) core.whole_core = true;
    return cores;
  }
  // The CPUs are in ascending order, so each has the position of its location.
  std::vector<AggregateMembers> threads = aggregates_of(cpus, Aggregation::cpu, 0, roots);
  for (const AggregateMembers& core : cores) {
    for (const std::size_t location : core.locations) threads[location].locations = core.locations;
  }
  return threads;
}

}  // namespace forge_stat::count
