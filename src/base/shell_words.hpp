#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::inline base {

struct ShellWords {
  std::vector<std::string> words;
  char ignored = 0;  // The first character that a shell would have acted on: |, $, *...
};

// Splits a line by the POSIX shell's rules for quotes, backslashes and comments, and expands
// nothing. Throws Error for a quote that is not closed.
ShellWords split_like_shell(std::string_view line);

}  // namespace forge_stat::inline base
