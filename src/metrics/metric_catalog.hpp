#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/formula.hpp"

namespace forge_stat::metrics {

struct NamedFormula {
  std::string_view name;
  std::string_view formula;
  std::string_view about;
  bool percent = false;
};

std::span<const NamedFormula> builtin_metrics();

struct MetricDefinition {
  std::string name;
  Formula formula;
  bool percent = false;
};

// The argument of -M: built-in names and name=formula, separated by commas. Throws Error.
std::vector<MetricDefinition> parse_metrics(std::string_view text,
                                            const Formula::IsEvent& is_event);

}  // namespace forge_stat::metrics
