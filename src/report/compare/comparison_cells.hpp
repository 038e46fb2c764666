#pragma once

#include <string>
#include <vector>

#include "result/comparison.hpp"

namespace forge_stat::report {

// One quantity of one command, worded for the terminal and Markdown alike. Any cell may be empty.
struct ValueCells {
  std::string mean;  // With the deviation and the unit, or else why there is none.
  std::string median;
  std::string range;
  std::string outliers;
  std::string change;
  std::string interval;
  std::string verdict;
};

// One for each command, all in the same unit.
std::vector<ValueCells> cells_of(const Comparison::Row& row);

// "+10.0%", with as many decimals as it takes not to show a change as none.
std::string change_text(double fraction);
std::string interval_text(const ConfidenceInterval& interval);

std::string label_with_pass(const Quantity& quantity);

// "1 run", "20 runs".
std::string runs_text(std::size_t runs);

// What the verdicts, and any marks, mean.
std::string legend_of(const Comparison& comparison);

}  // namespace forge_stat::report
