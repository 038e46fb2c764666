#pragma once

#include <string_view>

#include "trace/byte_source.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::impl {

// Whether a file that starts with these bytes, at least 8 if it has as many, is perf.data.
bool is_perf_data(std::string_view start);

// These throw Error with the offset; the caller adds the file's name.

// A regular file, in either form.
TraceFacts read_perf_data(int fd, Sink& sink, const Progress& progress);

// A stream, from its first byte. The file form keeps its formats at the end, so it is first copied
// to an unnamed temporary file.
TraceFacts read_perf_data(ByteSource& source, Sink& sink);

}  // namespace forge_stat::impl
