#include "compare/gate.hpp"

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "compare/statistics.hpp"
#include "forge_stat/error.hpp"

#include <cmath>

namespace forge_stat::compare {
namespace {

GateResult decide(const Gate& gate, GateResult gate_result) {
  const std::optional<MeanChange>& change = gate_result.change;
  if (!change || !change->interval) {
    gate_result.doubt = "has no interval, which takes two runs on each side that counted it alike";
    return gate_result;
  }
  const auto is_past = [&](double value) {
    return gate.fails_above ? exceeds(value, gate.limit) : exceeds(-value, -gate.limit);
  };
  const auto [low, high] = *change->interval;
  const bool straddles = is_past(low) != is_past(high);
  if (straddles && (std::isinf(low) || std::isinf(high))) {
    gate_result.doubt = "has an unbounded interval, so ask for more runs with -r";
    return gate_result;
  }
  // The mean lies within the interval, so where the two ends agree it agrees with them.
  gate_result.outcome =
      is_past(change->value) ? GateResult::Outcome::failed : GateResult::Outcome::passed;
  gate_result.by_mean = straddles;
  return gate_result;
}

}  // namespace

std::optional<double> parse_percent(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  const std::optional<double> percent = parse_double(trim(text));
  if (!percent || text.starts_with('-') || *percent < 0) return std::nullopt;
  return *percent / 100;
}

Gate Gate::parse(std::string_view text) {
  const auto invalid = [&](std::string_view why) {
    return Error(fmt::format(
        "--fail-if {}: {}\n  write it as 'EVENT>+2%' or 'EVENT<-2%', in quotes", quote(text), why));
  };
  const std::size_t sign = text.find_last_of("<>");
  if (sign == text.npos) throw invalid("it has no > or <");
  Gate gate{std::string(text), std::string(trim(text.substr(0, sign))), text[sign] == '>'};
  if (gate.event.empty()) throw invalid("it names no event");

  std::string_view limit = trim(text.substr(sign + 1));
  const bool falls = limit.starts_with('-');
  const bool is_signed = falls || limit.starts_with('+');
  if (is_signed) limit.remove_prefix(1);
  const std::optional<double> size = parse_percent(limit);
  if (!size || !limit.ends_with('%')) throw invalid("the limit is not a percentage");
  if (!gate.fails_above && !is_signed && *size > 0) {
    throw invalid("after < the limit needs a sign, and a fall is negative");
  }
  gate.limit = falls ? -*size : *size;
  return gate;
}

bool Gate::watches(const Quantity& quantity) const {
  return quantity.key.name == event || quantity.key.label() == event;
}

std::vector<GateResult> apply_gates(std::span<const Gate> gates, const Comparison& comparison,
                                    std::span<const Quantity> left_out) {
  std::vector<GateResult> gate_results;
  for (const Gate& gate : gates) {
    const std::size_t before = gate_results.size();
    for (const auto& [quantity, values, namesakes] : comparison.rows) {
      if (!gate.watches(quantity)) continue;
      for (std::size_t command = 1; command < values.size(); ++command) {
        const ComparedValue& value = values[command];
        GateResult undecided{gate.text, quantity, command, value.change};
        // The runs that gave no value may be the very ones that would fail.
        const bool has_gaps = value.missing_runs + values.front().missing_runs > 0;
        if (has_gaps) undecided.doubt = "has no value in some of the runs";
        gate_results.push_back(has_gaps ? undecided : decide(gate, undecided));
      }
    }
    for (const Quantity& quantity : left_out) {
      if (!gate.watches(quantity)) continue;
      gate_results.push_back({gate.text, quantity});
      gate_results.back().doubt = "has nothing in the baseline that was counted alike";
    }
    if (gate_results.size() == before)
      gate_results.push_back(decide(gate, {gate.text, {{gate.event}}}));
  }
  return gate_results;
}

}  // namespace forge_stat::compare
