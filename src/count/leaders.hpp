#pragma once

#include <vector>

#include "count/plan.hpp"

namespace forge_stat::count {

// Which member of a kernel group leads it, and which top-down events share one `slots`.

// Puts the members in the order that the kernel needs, and adds a hidden `slots` if one is missing.
// It may be called again after members were taken out.
void choose_leader(const Plan& plan, KernelGroup& group);

// Takes out the top-down events whose modifiers differ from the first one's, since the kernel would
// count them with those of their leader.
std::vector<KernelGroup::Member> take_unlike_topdown(const Plan& plan, KernelGroup& group);

// A core has one `slots`, so two groups with it would take turns. This moves the groups that hold
// only top-down events into one that has such events too.
void share_slots(const Plan& plan, std::vector<KernelGroup>& groups);

}  // namespace forge_stat::count
