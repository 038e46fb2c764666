#pragma once

#include <string>
#include <vector>

#include "count/machine.hpp"

namespace forge_stat::impl {

// The whole program: runs the subcommand that the first word names, or `stat`, and returns the exit
// status. Errors end here, as a message on stderr.
int dispatch(const std::vector<std::string>& arguments, const Machine& machine);

}  // namespace forge_stat::impl
