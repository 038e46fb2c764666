#pragma once

#include <string_view>

#include "saved/saved.hpp"
#include "trace/import/line_reader.hpp"

// Both throw Error.
namespace forge_stat::saved {

inline constexpr Code<std::uint64_t, std::uint64_t> kLinesSkipped{
    "lines_skipped", Severity::warning,
    "lines that are not perf's rows, skipped: {}. The first is line {}"};
inline constexpr Code<Names> kPerfMeanInDoubt{
    "perf_mean_in_doubt", Severity::warning,
    "{} varied between perf's runs, and perf 6.1 prints the last run in place of the mean: with "
    "that version, run it several times with --append, rather than with -r"};

// The output of `perf stat -x` or `-j`.
Saved parse_perf_text(trace::LineReader& lines);

// A file or a pipe of `perf stat record`.
Saved parse_perf_record(std::string_view bytes);

}  // namespace forge_stat::saved
