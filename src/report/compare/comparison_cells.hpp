#pragma once

#include <string>
#include <vector>

#include "result/comparison.hpp"

namespace forge_stat::report {

// One quantity of one command, worded for the terminal and Markdown alike. Any cell may be empty.
struct ValueCells {
  std::string baseline;  // In a suite, the namesake's mean.
  std::string mean;      // With the deviation and the unit, or else why there is none.
  std::string median;
  std::string range;
  std::string outliers;
  std::string change;
  std::string interval;
  std::string verdict;
};

// One for each command, in the unit that suits this row alone.
std::vector<ValueCells> cells_of(const Comparison::Row& row);

// A row, and those of its commands that are to be shown.
struct ShownRow {
  const Comparison::Row& row;
  std::vector<std::pair<std::size_t, ValueCells>> commands;
};

// All the rows, or under --changed-only those that changed or did not pass a gate. Times share one
// unit, as do sizes, and counts from a million up.
std::vector<ShownRow> shown_rows(const Comparison& comparison);

// "12.35 ms", in the unit that suits `like`.
std::string amount_text(double value, const std::string& unit, double like);

// "+10.0%", with as many decimals as it takes not to show a change as none.
std::string change_text(double fraction);
std::string interval_text(const ConfidenceInterval& interval);

std::string label_with_pass(const Quantity& quantity);

constexpr bool is_a_change(Verdict verdict) {
  return verdict == Verdict::more || verdict == Verdict::less;
}

// The worst outcome among the gates on one value. Nothing if there are none.
std::optional<GateResult::Outcome> gate_outcome(const Comparison& comparison,
                                                const Quantity& quantity, std::size_t command);
const char* outcome_name(GateResult::Outcome outcome);

// Of the command that it is about.
const std::string& name_in(const Comparison& comparison, const GateResult& gate_result);

// What decided a gate: "+12.0%", or "104.2 MiB".
std::string gated_value_text(const GateResult& gate_result);

// A function that changed, in words.
struct FunctionCells {
  const FunctionChange& function;
  std::string object;  // Without its folder.
  std::string baseline;
  std::string mean;
  std::string difference;
  std::string interval;
};

// At most 20 for each command and event. The summary says if there are more.
std::vector<FunctionCells> function_cells(const Comparison& comparison);
std::string functions_summary(const Comparison& comparison);

// What the verdicts, and any marks, mean.
std::string legend_of(const Comparison& comparison);

}  // namespace forge_stat::report
