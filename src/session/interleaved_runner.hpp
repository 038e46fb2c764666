#pragma once

#include <optional>
#include <string>
#include <vector>

#include "session/runner.hpp"

namespace forge_stat::session {

// What `compare` measures.
struct ComparisonSpec {
  struct Command {
    std::string text;
    std::vector<std::string> words;
  };

  Spec common;  // Its command is the first of `commands`, which is the baseline.
  std::vector<Command> commands;
  std::optional<std::uint64_t> budget_ns;  // If set, it overrides the number of runs.
  bool show_output = false;
  Diagnostics warnings;  // About how the commands were written.
};

// Why the rounds ended early.
struct AbortReason {
  int exit_status = 0;
  bool interrupted = false;
  std::string message;
};

// Runs the commands in rounds, and keeps the runs of each whole round in them. If there is none,
// an interruption leaves them the runs that were made.
std::optional<AbortReason> run_interleaved(const ComparisonSpec& spec, Runner& runner,
                                           std::vector<CommandRuns>& commands,
                                           RunObserver& observer);

}  // namespace forge_stat::session
