#include <cmath>

#include "report/compare/comparison_output.hpp"
#include "report/json.hpp"

namespace forge_stat::report {
namespace {

Json finite_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }

// Times stay whole nanoseconds.
Json mean_json(const Quantity& quantity, const ComparedValue& value) {
  if (!value.summary) return {};
  const double mean = value.summary->mean;
  if (quantity.unit != "ns" || std::abs(mean) >= 0x1p52) return finite_or_null(mean);
  // From 2^52 on a double has no fraction, so this rounds as nearbyint() does, without libm.
  const double shift = mean < 0 ? -0x1p52 : 0x1p52;
  return finite_or_null((mean + shift) - shift);
}

// An object about one quantity of one command, which goes on with `rest`.
Json object_about(const Comparison& comparison, std::size_t command, const Quantity& quantity,
                  const Json& rest) {
  Json object{{"command", comparison.commands[command].title},
              {"command_index", command},
              {"event", quantity.key.label()}};
  if (!quantity.id.empty()) object["id"] = quantity.id;
  if (!quantity.cgroup.empty()) object["cgroup"] = quantity.cgroup;
  object.update(rest);
  return object;
}

const char* outcome_name(GateResult::Outcome outcome) {
  if (outcome == GateResult::Outcome::passed) return "passed";
  return outcome == GateResult::Outcome::failed ? "failed" : "undecided";
}

Json comparison_json(const Comparison& comparison) {
  Json objects = Json::array();
  for (std::size_t command = 1; command < comparison.commands.size(); ++command) {
    for (const auto& [quantity, values, namesakes] : comparison.rows) {
      const ComparedValue& value = values[command];
      const std::optional<MeanChange>& change = value.change;
      const auto* interval = change && change->interval ? &*change->interval : nullptr;
      objects.push_back(
          object_about(comparison, command, quantity,
                       {{"baseline_mean", mean_json(quantity, values.front())},
                        {"mean", mean_json(quantity, value)},
                        {"change", change ? finite_or_null(change->value) : Json()},
                        {"ci_low", interval ? finite_or_null(interval->low) : Json()},
                        {"ci_high", interval ? finite_or_null(interval->high) : Json()},
                        {"verdict", verdict_name(value.verdict)}}));
    }
  }
  return objects;
}

Json gate_results_json(const Comparison& comparison) {
  return json_array(comparison.gate_results, [&](const GateResult& gate_result) {
    return object_about(comparison, gate_result.command, gate_result.quantity,
                        {{"condition", gate_result.condition},
                         {"outcome", outcome_name(gate_result.outcome)},
                         {"by_mean", gate_result.by_mean}});
  });
}

}  // namespace

void add_comparison_json(const Comparison& comparison, Json& document) {
  document["comparison"] = comparison_json(comparison);
  if (!comparison.gate_results.empty()) document["gates"] = gate_results_json(comparison);
}

}  // namespace forge_stat::report
