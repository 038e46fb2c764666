#pragma once

#include "attach/probe.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::attach {

// The error for EMFILE or ENFILE. It suggests a limit of `wanted`, plus a few for other files.
Error too_few_descriptors(int error, std::size_t wanted);

// Throws that error if `error` is EMFILE or ENFILE. It suggests enough for these events on so many
// threads or CPUs.
void require_descriptor(int error, const ProbedEvents& probed, const Target& target,
                        std::size_t locations);

}  // namespace forge_stat::attach
