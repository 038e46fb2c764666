#pragma once

#include <string>
#include <vector>

#include "metrics/vendor_metrics.hpp"
#include "result/diagnostic.hpp"

namespace forge_stat::metrics {

// The top-down trees of the cores that are counted, down to `level`. A table's is taken where there
// is one, and otherwise our own. Throws Error, which says why, if no core has one.
std::vector<VendorMetric> topdown_nodes(MachineFacts& facts, int level, Diagnostics& diagnostics);

// The trees that take no general counter, and so can join the default events.
std::vector<VendorMetric> free_topdown_nodes(MachineFacts& facts);

// The percentage above which a node matters, if its vendor gives no threshold.
double usual_limit(const VendorMetric& node);

// What it says about a program if this node is its bottleneck.
std::string meaning_of(const VendorMetric& node);

}  // namespace forge_stat::metrics
