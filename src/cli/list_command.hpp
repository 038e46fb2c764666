#pragma once

#include <span>
#include <string>

#include "count/machine.hpp"

namespace forge_stat::impl {

// `forge-stat list`, given the words after it. Returns the exit status, or throws Error.
int list_command(std::span<const std::string> words, const Machine& machine);

}  // namespace forge_stat::impl
