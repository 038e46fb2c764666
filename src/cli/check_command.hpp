#pragma once

#include <span>
#include <string>

#include "check/stage.hpp"
#include "count/machine.hpp"

namespace forge_stat::impl {

// `forge-stat check`, given the words after it. Returns the exit status, or throws Error.
int check_command(std::span<const std::string> words, const Machine& machine);

// The same, for a kernel whose tasks are not this machine's.
int check_on_stage(std::span<const std::string> words, const Machine& machine, check::Stage& stage);

}  // namespace forge_stat::impl
