#include "result/result.hpp"

namespace forge_stat::impl {

std::string note_lines(std::span<const Diagnostic> notes) {
  std::string lines;
  for (const Diagnostic& note : notes) lines += fmt::format("# note: {}\n", note.message());
  return lines;
}

}  // namespace forge_stat::impl
