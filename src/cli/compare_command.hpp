#pragma once

#include <span>
#include <string>

#include "count/machine.hpp"

namespace forge_stat::impl {

int compare_command(std::span<const std::string> words, const Machine& machine);

}  // namespace forge_stat::impl
