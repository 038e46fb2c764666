#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "result/table.hpp"

namespace forge_stat::saved {

// One line of `perf stat -x` or `-j`. It has a count, a metric, or both.
struct PerfLine {
  std::optional<std::uint64_t> time_ns;  // The end of its interval.
  std::optional<Row> row;
  std::optional<Metric> metric;  // Only one that was asked for, since we derive the others again.
};

// These return nothing for a line of some other kind, and throw Error for a row that is damaged.
std::optional<PerfLine> parse_csv_line(std::string_view line, std::string_view separator);
std::optional<PerfLine> parse_json_line(std::string_view line);

// The separator under which this line is a row of CSV, or else empty.
std::string separator_of(std::string_view line);

}  // namespace forge_stat::saved
