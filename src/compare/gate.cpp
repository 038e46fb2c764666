#include "compare/gate.hpp"

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "compare/compare.hpp"
#include "forge_stat/error.hpp"

#include <cmath>

namespace forge_stat::compare {
namespace {

constexpr const char* kNoInterval =
    "has no interval, which takes two runs on each side that counted it alike";
constexpr const char* kNothingAlike = "has nothing in the baseline that was counted alike";
constexpr const char* kNoSuchRegion = "was not counted in any region of that name";
constexpr const char* kLacksCalls = "lacks some calls of its region, which a warning names";
// The runs that gave no value may be the very ones that would fail.
constexpr const char* kHasGaps = "has no value in some of the runs";

GateResult doubted(const Gate& gate, const Quantity& quantity, std::size_t command,
                   const char* doubt) {
  GateResult undecided{gate.text, quantity, command};
  undecided.doubt = doubt;
  return undecided;
}

bool lies_past(const Gate& gate, double value, double limit) {
  return gate.fails_above ? exceeds(value, limit) : exceeds(-value, -limit);
}

GateResult decide(const Gate& gate, GateResult gate_result) {
  const std::optional<MeanChange>& change = gate_result.change;
  if (!change || !change->interval) {
    gate_result.doubt = kNoInterval;
    return gate_result;
  }
  const auto is_past = [&](double value) { return lies_past(gate, value, gate.limit); };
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

GateResult decide_row(const Gate& gate, const Comparison::Row& row, std::size_t command) {
  const ComparedValue& value = row.values[command];
  const ComparedValue& baseline = row.baseline_of(command);
  if (value.summary && !baseline.summary)
    return doubted(gate, row.quantity, command, kNothingAlike);
  if (value.missing_runs + baseline.missing_runs > 0)
    return doubted(gate, row.quantity, command, kHasGaps);
  if (value.lacks_calls || baseline.lacks_calls)
    return doubted(gate, row.quantity, command, kLacksCalls);
  GateResult decided{gate.text, row.quantity, command, value.change};
  if (!value.change || !(value.lone || baseline.lone)) return decide(gate, std::move(decided));
  decided.by_one_value = true;
  decided.outcome = lies_past(gate, value.change->value, gate.limit) ? GateResult::Outcome::failed
                                                                     : GateResult::Outcome::passed;
  return decided;
}

GateResult decide_limit(const Gate& gate, const Series& series, std::size_t command) {
  const Quantity& quantity = series.quantity;
  const std::vector<double> values = series.values();
  if (values.empty()) return doubted(gate, quantity, command, "has no value");
  if (values.size() < series.runs.size()) return doubted(gate, quantity, command, kHasGaps);
  if (series.lacks_calls) return doubted(gate, quantity, command, kLacksCalls);
  const std::optional<double> limit = gate.absolute->in(quantity.unit);
  if (!limit) return doubted(gate, quantity, command, limit_advice(quantity.unit));

  GateResult decided{gate.text, quantity, command};
  decided.mean = summarise(values).mean;
  decided.outcome = lies_past(gate, *decided.mean, *limit) ? GateResult::Outcome::failed
                                                           : GateResult::Outcome::passed;
  if (values.size() > 1) {
    const auto [low, high] = interval_of_mean(values);
    decided.by_mean = lies_past(gate, low, *limit) != lies_past(gate, high, *limit);
  }
  return decided;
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
        "--fail-if {}: {}\n  write it as 'EVENT>+2%', 'EVENT<-2%' or 'EVENT>100M', in quotes",
        quote(text), why));
  };
  const std::size_t sign = text.find_last_of("<>");
  if (sign == text.npos) throw invalid("it has no > or <");
  Gate gate{std::string(text), std::string(trim(text.substr(0, sign))), text[sign] == '>'};
  if (gate.event.empty()) throw invalid("it names no event");

  std::string_view limit = trim(text.substr(sign + 1));
  gate.absolute = Limit::parse(limit);
  if (gate.absolute) return gate;
  const bool falls = limit.starts_with('-');
  const bool is_signed = falls || limit.starts_with('+');
  if (is_signed) limit.remove_prefix(1);
  const std::optional<double> size = parse_percent(limit);
  if (!size || !limit.ends_with('%'))
    throw invalid(
        "the limit is neither a percentage nor an amount without a sign, in a known unit");
  if (!gate.fails_above && !is_signed && *size > 0) {
    throw invalid("after < the limit needs a sign, and a fall is negative");
  }
  gate.limit = falls ? -*size : *size;
  return gate;
}

bool Gate::watches(const Quantity& quantity) const {
  if (region && quantity.id != *region &&
      (region->empty() || !quantity.id.ends_with('/' + *region)))
    return false;
  return quantity.key.name == event || quantity.key.label() == event;
}

std::vector<GateResult> apply_gates(std::span<const Gate> gates, const Comparison& comparison,
                                    std::span<const Quantity> left_out) {
  std::vector<GateResult> gate_results;
  for (const Gate& gate : gates) {
    for (std::size_t command = comparison.first_compared(); command < comparison.commands.size();
         ++command) {
      const std::size_t before = gate_results.size();
      if (comparison.suite_baseline && !comparison.commands[command].namesake_runs) {
        gate_results.push_back(doubted(gate, {{gate.event}}, command, "is not in the baseline"));
        continue;
      }
      for (const Comparison::Row& row : comparison.rows) {
        // The row may be there only for a process of another command.
        const bool has_row =
            row.values[command].absence != kNotRun || row.baseline_of(command).summary.has_value();
        if (has_row && gate.watches(row.quantity))
          gate_results.push_back(decide_row(gate, row, command));
      }
      for (const Quantity& quantity : left_out) {
        if (gate.watches(quantity))
          gate_results.push_back(doubted(gate, quantity, command, kNothingAlike));
      }
      for (const Quantity& quantity : comparison.commands[command].vanished_regions) {
        if (gate.watches(quantity))
          gate_results.push_back(doubted(gate, quantity, command, "is only in the baseline"));
      }
      if (gate_results.size() == before)
        gate_results.push_back(
            doubted(gate, {{gate.event}}, command, gate.region ? kNoSuchRegion : kNoInterval));
    }
  }
  return gate_results;
}

std::vector<GateResult> apply_limit(const Gate& gate, const Measurements& command,
                                    std::size_t index) {
  const Scope& scope = command.scope;
  const bool cut_off = scope.timeout_ms + scope.interval_count > 0 && !scope.cpus &&
                       !scope.processes && !scope.threads;
  std::vector<GateResult> gate_results;
  for (const Series& series : command.series) {
    if (!gate.watches(series.quantity)) continue;
    GateResult& decided = gate_results.emplace_back(decide_limit(gate, series, index));
    if (cut_off && decided.outcome == GateResult::Outcome::passed)
      decided = doubted(gate, series.quantity, index, "was counted only until a time limit");
  }
  if (gate_results.empty())
    gate_results.push_back(
        doubted(gate, {{gate.event}}, index, gate.region ? kNoSuchRegion : "was not measured"));
  return gate_results;
}

}  // namespace forge_stat::compare
