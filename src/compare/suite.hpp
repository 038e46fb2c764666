#pragma once

#include <span>
#include <string>

#include "result/result.hpp"

namespace forge_stat::compare {

// The commands of a result of `compare`, or else the result itself.
std::span<const Result> commands_of(const Result& result);

// Compares each command with its namesake in `baseline`, which was read from `path`.
Comparison compare_suite(const Result& result, const Result& baseline, const std::string& path,
                         double margin, Diagnostics& warnings);

// One list from the lists of several commands, of which those that are null do not count. A
// diagnostic that not every command has says whose it is.
Diagnostics merge_diagnostics(std::span<const Diagnostics* const> by_command);

}  // namespace forge_stat::compare
