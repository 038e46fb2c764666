#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/flag.hpp"

namespace forge_stat::cli {

// One way to write a flag: "-i", "--no-inherit", or its opposite "--inherit".
struct Spelling {
  const Flag* flag;
  std::string text;
  bool on = true;
};

struct ExpandedWords {
  std::vector<std::string> flags;   // With their values, and with every long name in full.
  std::vector<Spelling> spellings;  // Those that `flags` has, each once.
  std::vector<std::string> operands;
  // About the word that it stopped at. The flags before that may have errors too, which come first.
  std::optional<std::string> error;
};

// The pre-pass for what CLI11 lacks: perf's flags may be shortened to any prefix that is unique.
// To find the flags it has to step over their values, and so it also sets the other words aside.
ExpandedWords expand_prefixes(std::span<const std::string> words,
                              std::span<const FlagSection> sections, bool ends_with_command);

}  // namespace forge_stat::cli
