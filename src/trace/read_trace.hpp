#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "trace/byte_source.hpp"
#include "trace/facts.hpp"
#include "trace/record.hpp"

namespace forge_stat::impl {

// Called every few megabytes with how much of the file has been read. `total` is 0 for a pipe.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Reads perf.data, `perf script` text or a collect tarball, compressed or not, telling which from
// the content. "-" is standard input. A file that was cut short gives what it holds; anything else
// that cannot be read throws Error, with the file's name and the offset or line.
TraceFacts read_trace(const std::string& path, Sink& sink, const Progress& progress = {});

// The same from a stream, whose errors have no name in front.
TraceFacts read_trace(ByteSource& source, Sink& sink);

}  // namespace forge_stat::impl
