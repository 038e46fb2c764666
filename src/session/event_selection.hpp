#pragma once

#include <vector>

#include "metrics/metrics.hpp"
#include "session/spec.hpp"

namespace forge_stat::impl {

struct EventSelection {
  std::vector<EventGroup> groups;
  std::vector<BoundMetric> metrics;
  std::size_t core_types = 1;
};

// Everything that the options ask to count, in the order of the rows.
EventSelection select_events(const EventOptions& options, const Target& target, const Roots& roots);

}  // namespace forge_stat::impl
