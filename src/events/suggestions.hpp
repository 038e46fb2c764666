#pragma once

#include <string>
#include <string_view>

#include "events/pmu.hpp"
#include "events/tracefs.hpp"

// The hint that is printed under an unknown event or PMU. It may be empty.
namespace forge_stat::events {

std::string event_hint(std::string_view typed, Pmus& pmus, Tracefs& tracefs);
std::string pmu_hint(std::string_view typed, Pmus& pmus);

}  // namespace forge_stat::events
