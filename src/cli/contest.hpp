#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/compare_options.hpp"
#include "cli/runner.hpp"

namespace forge_stat::impl {

// Why the rounds ended early.
struct Upset {
  int exit_status = 0;
  bool interrupted = false;
  std::string message;
};

// Runs the commands in rounds, and keeps the runs of each whole round in them. If there is none,
// an interruption leaves them the runs that were made.
std::optional<Upset> hold_contest(const CompareOptions& options, Runner& runner,
                                  std::vector<Command>& commands);

}  // namespace forge_stat::impl
