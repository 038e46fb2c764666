#include "report/compare/comparison_cells.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::report {
namespace {

constexpr int kMostDecimals = 12;

struct Multiple {
  double size = 1;
  std::string unit;
};

// The largest that leaves `value` at 1 or more. Counts below a million are given in full.
Multiple multiple_for(double value, const std::string& unit) {
  std::vector<Multiple> larger;
  if (unit == "ns") {
    larger = {{1e3, "us"}, {1e6, "ms"}, {1e9, "s"}};
  } else if (unit == "bytes") {
    larger = {{0x1p10, "KiB"}, {0x1p20, "MiB"}, {0x1p30, "GiB"}};
  } else if (unit.empty()) {
    larger = {{1e6, "M"}, {1e9, "G"}, {1e12, "T"}};
  }
  Multiple chosen{1, unit};
  for (const Multiple& multiple : larger) {
    if (value >= multiple.size) chosen = multiple;
  }
  return chosen;
}

double smallest_mean(const Comparison::Row& row) {
  double smallest = 0;
  for (const ComparedValue& value : row.values) {
    const double mean = value.summary ? std::abs(value.summary->mean) : 0;
    if (mean > 0 && (smallest == 0 || mean < smallest)) smallest = mean;
  }
  return smallest;
}

// Only zero is shown as zero.
std::string fixed_text(double value, int decimals) {
  if (value == 0) return "0";
  const int needed = decimals_to_reach(value, 1, kMostDecimals);
  if (needed >= kMostDecimals || std::abs(value) >= 1e15) return fmt::format("{:.2e}", value);
  return fmt::format("{:.{}f}", value, std::max(decimals, needed));
}

void describe_summary(const ComparedValue& value, const Multiple& multiple, bool whole,
                      ValueCells& cells) {
  const Statistics& summary = *value.summary;
  const int four_digits = decimals_to_reach(summary.mean / multiple.size, 1000, kMostDecimals);
  const auto number = [&](double amount, int decimals) {
    return fixed_text(amount / multiple.size, decimals);
  };
  const int of_run = whole ? 0 : four_digits;
  const int of_mean = !whole                       ? four_digits
                      : summary.min == summary.max ? 0
                                                   : std::max(four_digits, 1);
  const bool halfway =
      whole && summary.median != static_cast<double>(static_cast<std::int64_t>(summary.median));

  cells.mean = (value.estimated ? "~" : "") + number(summary.mean, of_mean);
  if (summary.deviation) cells.mean += " ± " + number(*summary.deviation, of_mean);
  if (!multiple.unit.empty()) cells.mean += " " + multiple.unit;
  if (value.missing_runs > 0) {
    cells.mean += fmt::format(" in {} of {} runs", summary.runs, summary.runs + value.missing_runs);
  }
  if (summary.runs == 1) return;
  cells.median = number(summary.median, halfway ? 1 : of_run);
  cells.range = number(summary.min, of_run) + " … " + number(summary.max, of_run);
  cells.outliers = fmt::format("{}", summary.outliers);
}

void describe_change(const ComparedValue& value, ValueCells& cells) {
  cells.verdict = verdict_name(value.verdict);
  cells.change = cells.interval = "-";
  if (!value.change) return;
  cells.change = change_text(value.change->value);
  if (value.change->interval) cells.interval = interval_text(*value.change->interval);
}

}  // namespace

std::vector<ValueCells> cells_of(const Comparison::Row& row) {
  const Quantity& quantity = row.quantity;
  const Multiple multiple = multiple_for(smallest_mean(row), quantity.unit);
  std::vector<ValueCells> all;
  for (const ComparedValue& value : row.values) {
    ValueCells& cells = all.emplace_back();
    if (value.summary) {
      const bool whole = multiple.size == 1 && value.summary->whole_numbers;
      describe_summary(value, multiple, whole, cells);
    } else {
      cells.mean = "<" + value.absence + ">";
    }
    if (all.size() > 1) describe_change(value, cells);
  }
  return all;
}

std::string change_text(double fraction) {
  if (std::isinf(fraction)) return fraction > 0 ? "up from 0" : "down from 0";
  const double percent = 100 * std::abs(fraction);
  if (percent == 0) return "0%";
  int decimals = percent < 1 ? 2 : percent < 1000 ? 1 : 0;
  // A fall to nearly nothing is not a fall to nothing.
  if (fraction < 0 && percent < 100) {
    decimals = std::max(decimals, decimals_to_reach(100 - percent, 0.6, kMostDecimals));
  }
  return (fraction > 0 ? "+" : "-") + fixed_text(percent, decimals) + "%";
}

std::string interval_text(const ConfidenceInterval& interval) {
  const auto [low, high] = interval;
  if (std::isinf(low) && low == high) return low > 0 ? "above 0" : "below 0";
  return (std::isinf(low) ? "-∞" : change_text(low)) + " … " +
         (std::isinf(high) ? "∞" : change_text(high));
}

std::string label_with_pass(const Quantity& quantity) {
  return quantity.label() + (quantity.pass > 0 ? fmt::format(" (pass {})", quantity.pass) : "");
}

std::string runs_text(std::size_t runs) {
  return fmt::format("{} run{}", runs, runs == 1 ? "" : "s");
}

std::string legend_of(const Comparison& comparison) {
  bool estimates = false;
  bool any_unclear = false;
  for (const Comparison::Row& row : comparison.rows) {
    for (const ComparedValue& value : row.values) {
      estimates = estimates || value.estimated;
      any_unclear = any_unclear || (value.change && value.verdict == Verdict::unclear);
    }
  }
  return fmt::format("same: within ±{:g}%{}{}", 100 * comparison.margin,
                     any_unclear ? "; unclear: needs more runs" : "",
                     estimates ? "; ~: an estimate" : "");
}

}  // namespace forge_stat::report
