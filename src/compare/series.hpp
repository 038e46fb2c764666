#pragma once

#include <optional>
#include <string>
#include <vector>

#include "result/comparison.hpp"
#include "result/result.hpp"

namespace forge_stat::compare {

// The value of one quantity in each run of a command.
struct Series {
  Quantity quantity;
  std::vector<std::optional<double>> runs;
  bool supported = true;
  bool estimated = false;
  bool coarse = false;  // See EventCount::resolution_ns.

  // These change what is counted, and do not show in the name. A formula is a metric's.
  std::string levels;
  std::string filter;
  std::string formula;

  bool may_be_lone = false;              // As in Measurements.
  std::optional<double> stated_noise{};  // The standard error that perf's -r gives, in percent.
  bool hides_names = false;              // See may_hide_names().
  bool lacks_calls = false;              // As in EventCount.

  // Those of the runs that have one.
  [[nodiscard]] std::vector<double> values() const;
};

// All that was measured of one command, just now or in a file.
struct Measurements {
  std::string title;
  std::size_t runs = 0;
  std::vector<Series> series;
  Scope scope;
  std::string name{};  // Empty unless the user gave one.
  std::vector<Parameter> parameters{};
  bool by_name = false;  // Under --per-comm. The totals then come first.
  // perf's files and a job's ranks seldom have more than one run, so a gate makes do with that.
  bool may_be_lone = false;
  bool scope_known = true;
  std::size_t ranks = 0;  // Of a job that was merged.
};

// The counts, and then the metrics that were asked for.
Measurements measurements_of(const Result& result);

}  // namespace forge_stat::compare
