#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/stat_options.hpp"

namespace forge_stat::impl {

struct CompareOptions {
  StatOptions stat;  // Its command is the baseline's words.
  std::optional<std::uint64_t>
      budget_ns;  // Set unless -r was given. It overrides stat.repeat.runs.
  std::optional<std::string> shell;
  bool show_output = false;

  struct Line {
    std::string text;
    std::vector<std::string> words;
  };
  std::vector<Line> commands;
  std::vector<std::string> warnings;
};

// Throws Error for an unknown flag, a bad value, or fewer than two commands.
CompareOptions parse_compare_options(std::span<const std::string> words);

std::string compare_help();

}  // namespace forge_stat::impl
