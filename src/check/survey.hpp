#pragma once

#include <vector>

#include "check/harness.hpp"
#include "kernel/machine.hpp"
#include "result/check_findings.hpp"

namespace forge_stat::check {

// Whatever can be tried is tried, on the calling thread, rather than inferred from settings.
std::vector<MachineFact> survey(const kernel::Machine& machine, Harness& harness);

}  // namespace forge_stat::check
