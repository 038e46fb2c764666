#pragma once

#include <string_view>

#include "saved/saved.hpp"
#include "trace/import/line_reader.hpp"

// Both throw Error.
namespace forge_stat::saved {

// The output of `perf stat -x` or `-j`.
Saved parse_perf_text(trace::LineReader& lines);

// A file or a pipe of `perf stat record`.
Saved parse_perf_record(std::string_view bytes);

}  // namespace forge_stat::saved
