#pragma once

#include <vector>

#include "metrics/metrics.hpp"
#include "session/spec.hpp"

namespace forge_stat::session {

struct EventSelection {
  std::vector<events::EventGroup> groups;
  std::vector<metrics::BoundMetric> metrics;
  std::size_t core_types = 1;
};

// Everything that the options ask to count, in the order of the rows.
EventSelection select_events(const EventOptions& options, const attach::Target& target,
                             const Roots& roots);

}  // namespace forge_stat::session
