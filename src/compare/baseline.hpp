#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compare/series.hpp"

namespace forge_stat::compare {

// What an earlier --export-json holds.
struct Baseline {
  Measurements measurements;
  MachineInfo machine;
  Diagnostics warnings;
  std::size_t others = 0;  // How many commands it holds, if none of them is the one asked for.
};

// Of a comparison's commands, this takes the one with these words, or else the first. `path` is
// only for messages. Both throw Error for anything but a whole document of a schema that we know.
Baseline parse_baseline(std::string_view text, const std::string& path,
                        std::span<const std::string> command);
Baseline read_baseline(const std::string& path, std::span<const std::string> command);

// The same from a result that has been read. Throws Error if it has no counts.
Baseline choose_baseline(const Result& saved, const std::string& path,
                         std::span<const std::string> command);

// The whole file. Throws Error as parse_baseline() does.
Result read_saved_baseline(const std::string& path);

// Whether every run of a saved result succeeded, whatever its gates said.
bool runs_succeeded(const Result& saved);

// A warning, if they differ.
std::optional<Diagnostic> machine_difference(const MachineInfo& then, const MachineInfo& now);

}  // namespace forge_stat::compare
