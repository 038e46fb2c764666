#pragma once

#include "compare/sweep.hpp"
#include "session/interleaved_runner.hpp"

namespace forge_stat::cli {

// What the flags of `compare` say about its commands.
struct CommandTemplates {
  std::vector<compare::Sweep> sweeps;
  std::vector<std::string> names;
  std::optional<std::string> shell;
  std::optional<std::string> input;
  std::optional<session::ComparisonSpec::Output> output;
};

// Gives the spec a command for each text and each choice of its parameters. Throws Error.
void add_commands(std::span<const std::string> texts, const CommandTemplates& templates,
                  const session::RepeatOptions& repeat, session::ComparisonSpec& spec);

}  // namespace forge_stat::cli
