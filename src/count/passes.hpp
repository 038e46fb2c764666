#pragma once

#include <vector>

#include "count/plan.hpp"

namespace forge_stat::impl {

// Divides a plan's events among plans that each fit the PMU, for one run apiece. A typed group
// stays in one of them unless it fits none. Adds notes on the division to `whole`.
std::vector<Plan> split_into_passes(Kernel& kernel, const Target& target, Plan& whole);

// Puts the rows that a later pass has counted in the place of their stand-ins.
void merge_pass(Table& merged, const Table& later, std::size_t pass);

}  // namespace forge_stat::impl
