#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compare/options.hpp"
#include "compare/series.hpp"
#include "saved/saved.hpp"

namespace forge_stat::compare {

// One command of a saved result.
struct Baseline {
  Measurements measurements;
  MachineInfo machine;
  Diagnostics warnings;
  std::size_t others = 0;  // How many commands it holds, if none of them is the one asked for.
};

// The whole file or folder of --baseline, with these further metrics. Throws Error if it cannot be
// read, or is unfit for what the options ask.
Result read_saved_baseline(const ComparisonOptions& options, const saved::MergeOptions& merge = {},
                           const std::vector<std::string>& formulas = {});

// Of a comparison's commands, this takes the one with these words, or else the first. `path` is
// only for messages. Throws Error if it has no counts.
Baseline choose_baseline(const Result& saved, const std::string& path,
                         std::span<const std::string> command);

// Warnings if its runs failed, or if reading it raised any.
Diagnostics doubts_about(const Result& baseline);

// Whether every run of a saved result succeeded, whatever its gates said.
bool runs_succeeded(const Result& saved);

// A warning, if they differ.
std::optional<Diagnostic> machine_difference(const MachineInfo& then, const MachineInfo& now);

}  // namespace forge_stat::compare
