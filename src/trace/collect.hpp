#pragma once

#include "trace/facts.hpp"
#include "trace/record.hpp"
#include "trace/unpacker.hpp"

namespace forge_stat::impl {

// Reads the tarball that perf-trace-viewer's `collect` script makes, once it is decompressed.
// Throws Error with the member and the line; the caller adds the file's name.
TraceFacts read_collect_tarball(ByteSource& source, Wrapping& wrapping, Sink& sink);

}  // namespace forge_stat::impl
