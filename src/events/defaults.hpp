#pragma once

#include <span>
#include <string>

#include "events/pmu.hpp"

// The sets that perf counts unasked, as event text.
namespace forge_stat::impl {

std::string default_events(bool counts_cpus, std::span<const Pmu* const> cores);

// All that `level` adds, the lower levels' included. Empty for 0.
std::string detailed_events(int level);

}  // namespace forge_stat::impl
