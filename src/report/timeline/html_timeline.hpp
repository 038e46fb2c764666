#pragma once

#include <cstdint>
#include <memory>

#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::report {

// Writes one page that needs no other file. The trace is held in memory until finish(), and only
// its start is kept if it needs over `most_bytes`. Waits of `long_wait_ns` or more are drawn as
// long.
std::unique_ptr<TimelineWriter> html_timeline(ByteOutput output, std::uint64_t long_wait_ns,
                                              std::size_t most_bytes = std::size_t{48} << 20);

}  // namespace forge_stat::report
