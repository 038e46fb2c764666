#pragma once

#include <span>
#include <string>
#include <vector>

#include "attach/target.hpp"
#include "result/table.hpp"

namespace forge_stat::count {

// The threads or CPUs that one row sums: those of a core or a socket, for example.
struct AggregateMembers {
  std::string id;                      // As in Aggregate.
  int thread = 0;                      // Likewise.
  bool whole_core = false;             // Likewise.
  std::vector<std::size_t> locations;  // Sorted indices.
};

// What -A shows for an event with the term percore: each core, or with `show_threads` each CPU with
// the sum of its core.
std::vector<AggregateMembers> cores_among_cpus(std::span<const kernel::Location> cpus,
                                               bool show_threads, const Roots& roots);

// Groups threads or CPUs as the aggregation asks, in the order of their ids. `cache_level` is for
// Aggregation::cache, where 0 is the last level.
std::vector<AggregateMembers> aggregates_of(std::span<const kernel::Location> locations,
                                            Aggregation aggregation, int cache_level,
                                            const Roots& roots);

}  // namespace forge_stat::count
