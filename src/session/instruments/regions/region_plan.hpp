#pragma once

#include <vector>

#include "count/plan.hpp"

namespace forge_stat::session {

// Under --regions each thread opens events of its own, beside those that count the whole run.
struct RegionPlan {
  count::Plan each_thread;
  count::Plan whole_run;
  // The events that the PMU has no room to count twice. The whole run has no rows for them.
  std::vector<std::size_t> only_in_regions;
};

// Adds a diagnostic for the events that only the regions count.
RegionPlan plan_regions(kernel::Kernel& kernel, const attach::Target& target,
                        const count::Plan& plan, Diagnostics& diagnostics);

}  // namespace forge_stat::session
