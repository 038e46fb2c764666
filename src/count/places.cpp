#include "count/places.hpp"

#include <array>
#include <map>

#include "base/format.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::impl {
namespace {

struct Address {
  std::array<int, 4> order{};
  std::string id;
};

Address address_of_cpu(int cpu, Aggregation aggregation, int cache_level, const Roots& roots) {
  if (aggregation == Aggregation::cpu) return {{cpu}, fmt::format("CPU{}", cpu)};
  if (aggregation == Aggregation::node) {
    const int node = node_of(roots, cpu);
    return {{node}, fmt::format("N{}", node)};
  }
  const auto [socket, die, cluster, core] = position_of(roots, cpu);
  const std::string on_die = fmt::format("S{}-D{}", socket, die);
  switch (aggregation) {
    case Aggregation::core:
      return {{socket, die, core}, fmt::format("{}-C{}", on_die, core)};
    case Aggregation::cluster:
      return {{socket, die, cluster}, fmt::format("{}-CLS{}", on_die, cluster)};
    case Aggregation::cache: {
      const auto [level, id] = cache_of(roots, cpu, cache_level);
      return {{socket, die, level, id}, fmt::format("{}-L{}-ID{}", on_die, level, id)};
    }
    case Aggregation::die:
      return {{socket, die}, on_die};
    default:
      return {{socket}, fmt::format("S{}", socket)};
  }
}

}  // namespace

std::vector<SpotsOfPlace> places_of(std::span<const Spot> spots, Aggregation aggregation,
                                    int cache_level, const Roots& roots) {
  std::optional<Procfs> procfs;
  if (aggregation == Aggregation::thread) procfs.emplace(roots.procfs);
  std::map<std::array<int, 4>, SpotsOfPlace> ordered;
  for (std::size_t index = 0; index < spots.size(); ++index) {
    const auto [tid, cpu] = spots[index];
    Address address;
    if (procfs) {
      address = {{tid}, fmt::format("{}-{}", procfs->comm(tid), tid)};
    } else if (aggregation != Aggregation::all) {
      address = address_of_cpu(cpu, aggregation, cache_level, roots);
    }
    SpotsOfPlace& entry = ordered[address.order];
    entry.place.id = std::move(address.id);
    entry.spots.push_back(index);
  }
  std::vector<SpotsOfPlace> places;
  places.reserve(ordered.size());
  for (auto& entry : ordered) places.push_back(std::move(entry.second));
  return places;
}

}  // namespace forge_stat::impl
