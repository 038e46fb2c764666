#pragma once

#include <span>
#include <vector>

#include "count/target.hpp"
#include "result/table.hpp"

namespace forge_stat::impl {

struct SpotsOfPlace {
  Aggregate place;
  std::vector<std::size_t> spots;  // Sorted.
};

// Sorts spots into the places that rows are given for, in the order of their ids.
// `cache_level` is for Aggregation::cache, where 0 is the last level.
std::vector<SpotsOfPlace> places_of(std::span<const Spot> spots, Aggregation aggregation,
                                    int cache_level, const Roots& roots);

}  // namespace forge_stat::impl
