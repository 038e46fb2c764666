#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "result/comparison.hpp"

namespace forge_stat::compare {

// "2%" or "2" as 0.02. Nothing unless it is a number from 0 up.
std::optional<double> parse_percent(std::string_view text);

// One --fail-if.
struct Gate {
  std::string text;
  std::string event;
  bool fails_above = true;
  double limit = 0;  // A change, as a fraction.

  // From "EVENT>+2%" or "EVENT<-2%". Throws Error.
  static Gate parse(std::string_view text);

  // Whether this is the event's row, or one of those that --no-merge gives it.
  [[nodiscard]] bool watches(const Quantity& quantity) const;
};

// At least one result for each gate, and one for each quantity that it watches. `left_out` are
// those that were measured but could not be compared.
std::vector<GateResult> apply_gates(std::span<const Gate> gates, const Comparison& comparison,
                                    std::span<const Quantity> left_out = {});

}  // namespace forge_stat::compare
