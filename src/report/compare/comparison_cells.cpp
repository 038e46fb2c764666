#include "report/compare/comparison_cells.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::report {
namespace {

constexpr int kMostDecimals = 12;
constexpr double kLargeCount = 1e6;
constexpr std::size_t kMostFunctions = 20;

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

// What chooses the multiple of each unit: the largest row, or for counts the smallest that has one.
std::map<std::string, double> shared_scales(std::span<const ShownRow> rows) {
  std::map<std::string, double> scales;
  for (const ShownRow& shown : rows) {
    const Quantity& quantity = shown.row.quantity;
    const double mean = smallest_mean(shown.row);
    if (quantity.metric || (quantity.unit.empty() && mean < kLargeCount)) continue;
    double& scale = scales.try_emplace(quantity.unit, mean).first->second;
    scale = quantity.unit.empty() ? std::min(scale, mean) : std::max(scale, mean);
  }
  return scales;
}

ValueCells value_cells(const ComparedValue& value, const Multiple& multiple) {
  ValueCells cells;
  if (value.summary) {
    describe_summary(value, multiple, multiple.size == 1 && value.summary->whole_numbers, cells);
  } else {
    cells.mean = "<" + value.absence + ">";
  }
  return cells;
}

ValueCells command_cells(const Comparison::Row& row, std::size_t command,
                         const Multiple& multiple) {
  ValueCells cells = value_cells(row.values[command], multiple);
  const bool in_suite = !row.namesakes.empty();
  if (in_suite) cells.baseline = value_cells(row.namesakes[command], multiple).mean;
  if (in_suite || command > 0) describe_change(row.values[command], cells);
  return cells;
}

// Without an interval there is no verdict, and then any difference counts.
bool has_changed(const Comparison::Row& row, std::size_t command) {
  const ComparedValue& value = row.values[command];
  if (value.summary.has_value() != row.baseline_of(command).summary.has_value()) return true;
  return is_a_change(value.verdict) ||
         (value.change && !value.change->interval && value.change->value != 0);
}

ShownRow select_commands(const Comparison& comparison, const Comparison::Row& row) {
  ShownRow shown{row};
  for (std::size_t command = 0; command < row.values.size(); ++command) {
    const bool wanted =
        !comparison.changed_only || has_changed(row, command) ||
        gate_outcome(comparison, row.quantity, command).value_or(GateResult::Outcome::passed) !=
            GateResult::Outcome::passed;
    if (!wanted) continue;
    if (shown.commands.empty() && command > 0 && !comparison.suite_baseline)
      shown.commands.emplace_back(0, ValueCells());
    shown.commands.emplace_back(command, ValueCells());
  }
  return shown;
}

// For --changed-only, so that a row which is too noisy to judge does not pass for unchanged.
std::string hidden_text(const Comparison& comparison) {
  std::size_t hidden = 0;
  std::size_t unclear = 0;
  for (const Comparison::Row& row : comparison.rows) {
    const ShownRow shown = select_commands(comparison, row);
    for (std::size_t command = comparison.first_compared(); command < row.values.size();
         ++command) {
      if (std::ranges::any_of(shown.commands, [&](auto& each) { return each.first == command; }))
        continue;
      ++hidden;
      if (row.values[command].verdict == Verdict::unclear) ++unclear;
    }
  }
  return fmt::format("; not shown: {} the same, {} unclear", hidden - unclear, unclear);
}

}  // namespace

std::vector<ValueCells> cells_of(const Comparison::Row& row) {
  const Multiple multiple = multiple_for(smallest_mean(row), row.quantity.unit);
  std::vector<ValueCells> all;
  for (std::size_t command = 0; command < row.values.size(); ++command)
    all.push_back(command_cells(row, command, multiple));
  return all;
}

std::vector<ShownRow> shown_rows(const Comparison& comparison) {
  std::vector<ShownRow> rows;
  for (const Comparison::Row& row : comparison.rows) {
    if (ShownRow shown = select_commands(comparison, row); !shown.commands.empty())
      rows.push_back(std::move(shown));
  }
  const std::map<std::string, double> scales = shared_scales(rows);
  for (auto& [row, commands] : rows) {
    const std::string& unit = row.quantity.unit;
    const double own = smallest_mean(row);
    const bool shares = !row.quantity.metric && (!unit.empty() || own >= kLargeCount);
    const Multiple multiple = multiple_for(shares ? scales.at(unit) : own, unit);
    for (auto& [command, cells] : commands) cells = command_cells(row, command, multiple);
  }
  return rows;
}

std::string amount_text(double value, const std::string& unit, double like) {
  const Multiple multiple = multiple_for(std::abs(like), unit);
  const bool whole = multiple.size == 1 && std::abs(value) < kLargeCount &&
                     value == static_cast<double>(static_cast<std::int64_t>(value));
  const int decimals = whole ? 0 : decimals_to_reach(like / multiple.size, 1000, kMostDecimals);
  return fixed_text(value / multiple.size, decimals) + (multiple.unit.empty() ? "" : " ") +
         multiple.unit;
}

std::optional<GateResult::Outcome> gate_outcome(const Comparison& comparison,
                                                const Quantity& quantity, std::size_t command) {
  std::optional<GateResult::Outcome> worst;
  for (const GateResult& gate : comparison.gate_results) {
    if (gate.command != command || !gate.vanished.empty() ||
        gate.quantity.key.name != quantity.key.name || gate.quantity.label() != quantity.label())
      continue;
    if (gate.outcome == GateResult::Outcome::failed) return gate.outcome;
    if (worst != GateResult::Outcome::undecided) worst = gate.outcome;
  }
  return worst;
}

const char* outcome_name(GateResult::Outcome outcome) {
  if (outcome == GateResult::Outcome::passed) return "passed";
  return outcome == GateResult::Outcome::failed ? "failed" : "undecided";
}

const std::string& name_in(const Comparison& comparison, const GateResult& gate_result) {
  return gate_result.vanished.empty() ? comparison.commands[gate_result.command].name
                                      : gate_result.vanished;
}

std::string gated_value_text(const GateResult& gate_result) {
  const std::optional<double>& mean = gate_result.mean;
  return mean ? amount_text(*mean, gate_result.quantity.unit, *mean)
              : change_text(gate_result.change->value);
}

std::vector<FunctionCells> function_cells(const Comparison& comparison) {
  std::vector<FunctionCells> all;
  std::size_t listed = 0;  // Of this command and event.
  double like = 0;
  for (const FunctionChange& function : *comparison.functions) {
    if (!is_a_change(function.verdict)) continue;
    if (all.empty() || all.back().function.command != function.command ||
        all.back().function.event != function.event) {
      listed = 0;
      like = function.difference();
    }
    if (++listed > kMostFunctions) continue;
    const auto amount = [&](double value) { return amount_text(value, function.unit, like); };
    const auto with_sign = [&](double value) { return (value > 0 ? "+" : "") + amount(value); };
    const std::string low = with_sign(function.interval->low);
    all.push_back({function, std::string(file_name_of(function.object)),
                   amount(function.baseline_mean), amount(function.mean),
                   with_sign(function.difference()),
                   low.substr(0, low.find(' ')) + " … " + with_sign(function.interval->high)});
  }
  return all;
}

std::string functions_summary(const Comparison& comparison) {
  const std::vector<FunctionChange>& all = *comparison.functions;
  if (all.empty()) return "no function had enough samples to compare";
  if (!all.front().interval) return "one run cannot show which functions changed: use -r";
  const auto changed =
      static_cast<std::size_t>(std::ranges::count_if(all, is_a_change, &FunctionChange::verdict));
  const std::size_t shown = function_cells(comparison).size();
  return fmt::format(
      "functions: {} changed{}, {} the same, {} unclear; the intervals hold together at 95%",
      changed, shown < changed ? fmt::format(" ({} shown)", shown) : "",
      std::ranges::count(all, Verdict::same, &FunctionChange::verdict),
      std::ranges::count(all, Verdict::unclear, &FunctionChange::verdict));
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

std::string legend_of(const Comparison& comparison) {
  bool estimates = false;
  bool any_unclear = false;
  for (const Comparison::Row& row : comparison.rows) {
    for (const ComparedValue& value : row.values) {
      estimates = estimates || value.estimated;
      any_unclear = any_unclear || (value.change && value.verdict == Verdict::unclear);
    }
  }
  if (comparison.commands.size() == comparison.first_compared())
    return estimates ? "~: an estimate" : "";
  return fmt::format("same: within ±{:g}%{}{}{}", 100 * comparison.margin,
                     any_unclear ? "; unclear: needs more runs" : "",
                     estimates ? "; ~: an estimate" : "",
                     comparison.changed_only ? hidden_text(comparison) : "");
}

}  // namespace forge_stat::report
