#pragma once

#include <string_view>
#include <vector>

#include "events/resolver.hpp"
#include "metrics/metrics.hpp"

namespace forge_stat::metrics {

// The members of all the groups, in the order of their rows.
std::vector<events::Event*> events_in(std::vector<events::EventGroup>& groups);

// Adds the metrics of one -M to `metrics`, and to `groups` the events that they need.
void bind_metrics(std::string_view text, events::Resolver& resolver,
                  std::vector<events::EventGroup>& groups, std::vector<BoundMetric>& metrics);

// Repeats the metrics for each copy of the first `stride` events, as --for-each-cgroup makes.
void repeat_metrics(std::vector<BoundMetric>& metrics, std::size_t stride, std::size_t events);

}  // namespace forge_stat::metrics
