#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "result/comparison.hpp"

namespace forge_stat::compare {

inline constexpr std::size_t kMostCommands = 10'000;

// One -P.
struct Sweep {
  std::string name;
  std::vector<std::string> values;

  // From "NAME=1..9", "NAME=0..100..25" or "NAME=a,b,c". Throws Error.
  static Sweep parse(std::string_view text);
};

// One command for one choice of the parameters that it uses.
struct SweptCommand {
  std::size_t source = 0;  // The template that it comes from.
  std::vector<Parameter> parameters;
};

// `templates` has, for each command, all the text in which it may use a parameter. The first sweep
// varies slowest, and the templates fastest. Throws Error if a parameter is repeated or unused, or
// if there would be too many commands.
std::vector<SweptCommand> expand_sweeps(std::span<const Sweep> sweeps,
                                        std::span<const std::string> templates);

// Replaces each {NAME}. Other braces stay, as does a shell's ${NAME}.
std::string substitute(std::string_view text, std::span<const Parameter> parameters);

}  // namespace forge_stat::compare
