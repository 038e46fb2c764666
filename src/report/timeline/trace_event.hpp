#pragma once

#include <cstdint>
#include <memory>

#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::report {

// Writes Trace Event JSON, for Perfetto and Chrome. Every event needs its task's ids, which are
// certain only at the end, so events wait in an unnamed file in TMPDIR. This and finish() throw
// Error if that file fails. Waits of `long_wait_ns` or more also go on a track of their own.
std::unique_ptr<TimelineWriter> trace_event_timeline(ByteOutput output, std::uint64_t long_wait_ns);

}  // namespace forge_stat::report
