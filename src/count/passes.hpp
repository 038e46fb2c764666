#pragma once

#include <vector>

#include "count/plan.hpp"
#include "result/table.hpp"

namespace forge_stat::count {

// For --no-multiplex: divides the events into passes that each fit the PMU and get a run of their
// own. A typed group is split only if it fits no pass. Adds diagnostics about this to `whole`.
std::vector<Plan> split_into_passes(kernel::Kernel& kernel, const attach::Target& target,
                                    Plan& whole);

// Replaces the placeholder rows of `merged` with those that a later pass has counted.
void merge_pass(Table& merged, const Table& later, std::size_t pass);

}  // namespace forge_stat::count
