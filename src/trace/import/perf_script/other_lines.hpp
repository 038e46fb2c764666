#pragma once

#include <string_view>

// Classifies the lines of `perf script` text that are not records.
namespace forge_stat::trace {

// A frame in perf's own layout, or a line of -F +srccode. These can hold any text, so they must be
// ruled out before a line is taken for a record without a time.
bool is_frame_or_source_line(std::string_view line);

// Whether the line is of a kind that perf prints under a sample.
bool continues_sample(std::string_view line);

bool is_perf_message(std::string_view line);
bool warns_of_loss(std::string_view message);

// The first line that `perf script` prints for a file from `perf stat record`.
bool is_heading_of_counts(std::string_view line);

}  // namespace forge_stat::trace
