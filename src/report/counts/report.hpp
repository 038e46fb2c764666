#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "result/result.hpp"

namespace forge_stat::report {

// How the text table writes numbers.
struct Punctuation {
  std::string thousands;
  std::string grouping;  // As in localeconv(3).
  std::string decimal_point = ".";

  // That of the locale that the environment names.
  static Punctuation from_environment();
};

// The columns that a report has.
struct Layout {
  Aggregation aggregation = Aggregation::all;
  bool cgroups = false;
  bool variance = false;
  bool intervals = false;
  bool metric_only = false;

  bool clear_screen = false;  // Text: before each interval.
  bool run_table = false;     // Text: each run's elapsed time.
  Punctuation punctuation;    // Text.
  std::string separator;      // CSV.
  bool label_summary = true;  // CSV: "summary" where an interval has its time.
};

// One of perf stat's three output formats.
class Report {
 public:
  virtual ~Report() = default;

  // `time_ns` is the end of the interval, from the start of the run.
  virtual std::string interval(const Table& table, std::uint64_t time_ns) = 0;
  virtual std::string total(const Result& result) = 0;
};

std::unique_ptr<Report> text_report(Layout layout);
std::unique_ptr<Report> csv_report(Layout layout);
std::unique_ptr<Report> json_report(Layout layout);

}  // namespace forge_stat::report
