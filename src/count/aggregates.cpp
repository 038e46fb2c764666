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

AggregateKey key_of_cpu(int cpu, Aggregation aggregation, int cache_level, const Roots& roots) {
  if (aggregation == Aggregation::cpu) return {{cpu}, fmt::format("CPU{}", cpu)};
  if (aggregation == Aggregation::node) {
    const int node = kernel::node_of(roots, cpu);
    return {{node}, fmt::format("N{}", node)};
  }
  const auto [socket, die, cluster, core] = kernel::position_of(roots, cpu);
  const std::string on_die = fmt::format("S{}-D{}", socket, die);
  switch (aggregation) {
    case Aggregation::core:
      return {{socket, die, core}, fmt::format("{}-C{}", on_die, core)};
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
  std::map<std::array<int, 4>, AggregateMembers> ordered;
  for (std::size_t index = 0; index < locations.size(); ++index) {
    const auto [tid, cpu, is_cgroup] = locations[index];
    AggregateKey key;
    if (procfs) {
      key = {{tid}, fmt::format("{}-{}", procfs->comm(tid), tid)};
    } else if (aggregation != Aggregation::all) {
      key = key_of_cpu(cpu, aggregation, cache_level, roots);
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

}  // namespace forge_stat::count
