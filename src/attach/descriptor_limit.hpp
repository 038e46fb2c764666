#pragma once

#include "attach/probe.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::attach {

// An upper bound on the descriptors that counting these events on so many threads or CPUs takes.
// It also holds while they are still being probed.
std::size_t descriptors_needed(const ProbedEvents& probed, const Target& target,
                               std::size_t locations);

// The error for EMFILE or ENFILE. It suggests a limit of `wanted`, plus a few for other files.
Error too_few_descriptors(int error, std::size_t wanted);

}  // namespace forge_stat::attach
