#pragma once

#include <cstdint>
#include <vector>

#include "trace/byte_source.hpp"

namespace forge_stat::trace {

// Where a gap in one CPU's events begins or ends.
struct FtraceGapEdge {
  std::uint64_t before_line = 0;
  std::int32_t cpu = 0;
  bool begins = false;
};

// The text tells of a gap only at its end, so this reads it all ahead. They are in order of line.
std::vector<FtraceGapEdge> find_ftrace_gaps(PeekSource& text);

}  // namespace forge_stat::trace
