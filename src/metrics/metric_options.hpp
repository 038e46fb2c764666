#pragma once

namespace forge_stat::metrics {

struct MetricOptions {
  bool group = true;       // Count a metric's events as a group.
  bool merge = true;       // Let metrics share events.
  bool thresholds = true;  // Count the events of the thresholds too.
};

}  // namespace forge_stat::metrics
