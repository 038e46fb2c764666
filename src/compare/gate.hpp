#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compare/limit.hpp"
#include "compare/series.hpp"

namespace forge_stat::compare {

// "2%" or "2" as 0.02. Nothing unless it is a number from 0 up.
std::optional<double> parse_percent(std::string_view text);

// One --fail-if.
struct Gate {
  std::string text;
  std::string event;
  bool fails_above = true;
  double limit = 0;                 // A change, as a fraction.
  std::optional<Limit> absolute{};  // In place of `limit`. It needs no baseline.
  // From "EVENT@REGION": it watches only the rows whose id is or ends with this. "" is the total.
  std::optional<std::string> region{};

  // From "EVENT>+2%", "EVENT<-2%" or "EVENT>100M". Throws Error.
  static Gate parse(std::string_view text);

  // Whether this is the event's row, or one of those that --no-merge gives it.
  [[nodiscard]] bool watches(const Quantity& quantity) const;
};

// For gates on a change: at least one result for each gate and compared command, and one for each
// quantity that it watches. `left_out` are those that were measured but could not be compared.
std::vector<GateResult> apply_gates(std::span<const Gate> gates, const Comparison& comparison,
                                    std::span<const Quantity> left_out = {});

// The same for an absolute limit. `index` is the command's place in its comparison.
std::vector<GateResult> apply_limit(const Gate& gate, const Measurements& command,
                                    std::size_t index);

}  // namespace forge_stat::compare
