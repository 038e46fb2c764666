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
    std::string name{};  // Empty without --name.
    std::vector<Parameter> parameters{};
    RunSetting setting{};
  };
  enum class Output : std::uint8_t { null, pipe, inherit };

  Spec common;  // Its command is the first of `commands`.
  std::vector<Command> commands;
  std::optional<std::uint64_t> budget_ns;  // If set, it overrides the number of runs.
  Output output = Output::null;
  Diagnostics warnings;  // About how the commands were written.

  [[nodiscard]] bool shows_output() const { return output == Output::inherit; }
};

// Why the rounds ended early.
struct AbortReason {
  int exit_status = 0;
  bool interrupted = false;
  std::string message;
};

// Those that measure one command, beside the counters.
using Instruments = std::vector<std::unique_ptr<Instrument>>;

// Runs the commands in rounds, and keeps the runs of each whole round in them. If there is none,
// an interruption leaves them the runs that were made.
std::optional<AbortReason> run_interleaved(const ComparisonSpec& spec, Runner& runner,
                                           std::vector<CommandRuns>& commands,
                                           std::span<const Instruments> instruments,
                                           RunObserver& observer);

}  // namespace forge_stat::session
