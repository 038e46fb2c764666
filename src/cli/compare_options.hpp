#pragma once

#include "cli/stat_options.hpp"
#include "session/interleaved_runner.hpp"

namespace forge_stat::cli {

struct CompareOptions {
  session::ComparisonSpec spec;
  OutputOptions output;
  Help help = Help::none;
};

// Throws Error for an unknown flag, a bad value, or fewer than two commands.
CompareOptions parse_compare_options(std::span<const std::string> words);
std::string compare_help(Help extent);

}  // namespace forge_stat::cli
