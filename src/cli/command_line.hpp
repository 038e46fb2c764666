#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/prefixes.hpp"

namespace forge_stat::cli {

// What -h and --help ask for.
enum class Help : std::uint8_t { none, brief, full };

Flag help_flag(Help& help);

// The grammar of one subcommand, which CLI11 parses and describes.
struct CommandLine {
  std::string usage;
  std::vector<FlagSection> sections;
  std::string_view epilogue;
  // The first word that is not a flag starts a command, whose own flags are not ours.
  bool ends_with_command = false;
  // The names of the flags that -h shows. If it is empty, -h shows them all.
  std::string_view common_flags{};

  // Applies the flags in order, and returns the other words. Flags end at "--". Throws Error.
  [[nodiscard]] std::vector<std::string> parse(std::span<const std::string> words) const;
  [[nodiscard]] std::string help(Help extent) const;
};

}  // namespace forge_stat::cli
