#pragma once

#include <string>
#include <vector>

#include "forge_stat/results.hpp"
#include "metrics/metrics.hpp"

namespace forge_stat {

// The strings that Counts point into, and the metrics. Every copy of the Results shares them.
struct Results::Texts {
  struct Event {
    std::string typed_name;
    std::string name;
    std::string unit;
    std::string reason;
    bool for_topdown = false;  // Only the tree needs it, so it is not printed.
  };
  std::vector<Event> events;
  std::vector<std::string> notes;
  std::vector<metrics::BoundMetric> metrics;
  Table rows;  // Without counts. Empty if there are no metrics.
};

}  // namespace forge_stat
