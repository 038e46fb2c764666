#pragma once

#include <string>
#include <vector>

#include "metrics/vendor_metrics.hpp"

namespace forge_stat::metrics {

// The top-down tree of one core PMU, from formulas of our own, which need no table.
struct OwnTree {
  std::vector<VendorMetric> nodes;
  std::string why_none;
  bool tables_go_deeper = false;
  bool suits_better = false;  // The vendor's formulas would need more privilege.
  bool in_cycles = false;     // The PMU cannot count slots, so the nodes are estimates.
};

OwnTree own_tree(MachineFacts& facts, const events::Pmu& core);

// The same if it takes no general counter, and otherwise no nodes. It reads no file to tell.
OwnTree free_tree(const events::Pmu& core);

}  // namespace forge_stat::metrics
