#pragma once

#include <span>
#include <string>

#include "count/plan.hpp"

namespace forge_stat::count {

// The plan for a person to read: kernel groups, their leaders, tool events and fallbacks.
std::string explain(const Plan& plan, std::span<const Plan> passes = {});

}  // namespace forge_stat::count
