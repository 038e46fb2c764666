#pragma once

#include <string_view>

namespace forge_stat::probe_points {

// How a function's own code leads back to its first instruction, where its probe point is.
struct Reentry {
  bool jumps = false;  // As a loop does, or Go after it has grown the stack.
  bool calls = false;
};

// For code of this machine's architecture. On x86 the bytes are only matched, and not decoded, so
// the answer is a suspicion.
Reentry find_reentry(std::string_view code);

}  // namespace forge_stat::probe_points
