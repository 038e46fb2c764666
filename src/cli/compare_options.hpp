#pragma once

#include "cli/stat_options.hpp"
#include "session/interleaved_runner.hpp"

namespace forge_stat::cli {

struct CompareOptions {
  session::ComparisonSpec spec;
  OutputOptions output;
  bool help = false;
};

// Throws Error for an unknown flag, a bad value, or fewer than two commands.
CompareOptions parse_compare_options(std::span<const std::string> words);
std::string compare_help();

}  // namespace forge_stat::cli
