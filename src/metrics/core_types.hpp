#pragma once

#include <span>
#include <string>
#include <vector>

#include "attach/target.hpp"
#include "events/pmu.hpp"
#include "kernel/machine.hpp"

namespace forge_stat::metrics {

// On a hybrid CPU, leaves the event only these types of core, and says so in its name.
void keep_core_types(events::Event& event, std::span<const std::string> types);

// A ratio is false if one operand covers more types of core than another. This narrows a formula's
// events to the types that can count all of them, and returns those if it did. A formula that sets
// one type against another is left as it is.
std::vector<std::string> narrow_to_shared_cores(std::span<events::Event* const> events,
                                                const kernel::Machine& machine,
                                                const attach::Target& target);

}  // namespace forge_stat::metrics
