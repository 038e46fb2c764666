#pragma once

#include <exception>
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
  std::exception_ptr error;
};

// A flag that this subcommand lacks, and that another may have.
class UnknownFlag : public Error {
 public:
  UnknownFlag(const std::string& spelling, const std::string& advice);

  // The message if these subcommands have it, and the one that was `used` does not.
  [[nodiscard]] std::string misplaced(std::string_view used,
                                      std::span<const std::string> owners) const;
  [[nodiscard]] const std::string& spelling() const { return spelling_; }

 private:
  std::string spelling_;
  std::string advice_;
};

// Every way to write the flags in full: "-i", "--no-inherit", "--inherit".
std::vector<std::string> spellings_of(std::span<const FlagSection> sections);

// The pre-pass for what CLI11 lacks: perf's flags may be shortened to any prefix that is unique.
// To find the flags it has to step over their values, and so it also sets the other words aside.
ExpandedWords expand_prefixes(std::span<const std::string> words,
                              std::span<const FlagSection> sections, bool ends_with_command);

}  // namespace forge_stat::cli
