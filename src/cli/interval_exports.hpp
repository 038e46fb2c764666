#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/atomic_file.hpp"
#include "cli/stat_options.hpp"
#include "report/series/series.hpp"

namespace forge_stat::cli {

// Writes each interval to the file of --export-series, and keeps it for --export-json. A failed
// write is remembered rather than thrown, so that the command is not disturbed.
class IntervalExports {
 public:
  // Throws Error if the file cannot be written. It is left as it was until the first interval.
  explicit IntervalExports(const StatOptions& options);

  void add(const session::Interval& interval);
  void move_to(Result& result);

  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

 private:
  void write(const report::SeriesInterval& interval);
  void append(std::string_view text);

  const std::optional<std::string> path_;
  std::optional<report::SeriesFormat> format_;
  std::optional<AtomicFile> replaced_;
  report::PrometheusPage page_;
  Fd appended_;
  std::size_t size_ = 0;  // Of the whole intervals in it.
  std::optional<std::string> failure_;

  std::optional<std::vector<std::string>> kept_;
  std::uint64_t origin_ns_ = 0;
  std::uint64_t run_ = 0;
};

}  // namespace forge_stat::cli
