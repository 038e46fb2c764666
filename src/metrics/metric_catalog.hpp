#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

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
  std::optional<Formula> formula;  // Nothing for a name that only a vendor's table can know.
  bool percent = false;
};

// Without a formula if no built-in metric has that name.
MetricDefinition builtin_metric(std::string_view name);

// Takes a name or name=formula off the front of -M's argument, up to a comma. Throws Error.
MetricDefinition take_metric(std::string_view& text, const Formula::Knows& is_event,
                             const Formula::Knows& is_metric);

}  // namespace forge_stat::metrics
