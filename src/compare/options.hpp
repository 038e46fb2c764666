#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "compare/gate.hpp"

namespace forge_stat::compare {

struct ComparisonOptions {
  std::optional<std::string> baseline;
  std::vector<Gate> gates;
  std::optional<double> margin;  // A fraction.
  bool changed_only = false;
  bool skip_unmatched = false;     // Gates on a change leave out new and vanished benchmarks.
  bool replaces_baseline = false;  // --export-json names the same file.

  // Whether a single command is to be judged at all.
  [[nodiscard]] bool wanted() const { return baseline || !gates.empty(); }
  [[nodiscard]] bool has_gate_on_change() const {
    return std::ranges::any_of(gates, [](const Gate& gate) { return !gate.absolute; });
  }
};

}  // namespace forge_stat::compare
