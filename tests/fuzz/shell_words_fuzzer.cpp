#include <cstdint>
#include <cstdlib>

#include "base/shell_words.hpp"
#include "forge_stat/error.hpp"

using namespace forge_stat;

// Words that are quoted again split into the same words.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::vector<std::string> words;
  try {
    words = split_like_shell(text).words;
  } catch (const forge_stat::Error&) {
    return 0;
  }
  std::string quoted;
  for (const std::string& word : words) {
    quoted += " '";
    for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    quoted += '\'';
  }
  const ShellWords again = split_like_shell(quoted);
  if (again.words != words || again.ignored != 0) std::abort();
  return 0;
}
