#include <cmath>

#include "report/compare/comparison_cells.hpp"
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
              {"name", comparison.commands[command].name},
              {"event", quantity.key.label()}};
  if (!quantity.id.empty()) object["id"] = quantity.id;
  if (!quantity.cgroup.empty()) object["cgroup"] = quantity.cgroup;
  object.update(rest);
  return object;
}

Json comparison_json(const Comparison& comparison) {
  Json objects = Json::array();
  for (std::size_t command = comparison.first_compared(); command < comparison.commands.size();
       ++command) {
    for (const Comparison::Row& row : comparison.rows) {
      const Quantity& quantity = row.quantity;
      const ComparedValue& value = row.values[command];
      const std::optional<MeanChange>& change = value.change;
      const auto* interval = change && change->interval ? &*change->interval : nullptr;
      objects.push_back(
          object_about(comparison, command, quantity,
                       {{"baseline_mean", mean_json(quantity, row.baseline_of(command))},
                        {"mean", mean_json(quantity, value)},
                        {"change", change ? finite_or_null(change->value) : Json()},
                        {"ci_low", interval ? finite_or_null(interval->low) : Json()},
                        {"ci_high", interval ? finite_or_null(interval->high) : Json()},
                        {"verdict", verdict_name(value.verdict)}}));
    }
  }
  return objects;
}

Json gate_json(const Comparison& comparison, const GateResult& gate_result) {
  const bool vanished = !gate_result.vanished.empty();
  Json object = object_about(comparison, vanished ? 0 : gate_result.command, gate_result.quantity,
                             {{"condition", gate_result.condition},
                              {"outcome", outcome_name(gate_result.outcome)},
                              {"by_mean", gate_result.by_mean}});
  if (vanished) {
    object["command"] = object["name"] = gate_result.vanished;
    object["command_index"] = nullptr;
  }
  return object;
}

Json function_json(const Comparison& comparison, const FunctionChange& function) {
  const std::optional<ConfidenceInterval>& interval = function.interval;
  const auto share = [&](double difference) {
    return function.baseline_mean > 0 ? Json(difference / function.baseline_mean) : Json();
  };
  return {{"command", comparison.commands[function.command].title},
          {"command_index", function.command},
          {"event", function.event},
          {"name", function.name},
          {"object", function.object},
          {"baseline_mean", function.baseline_mean},
          {"mean", function.mean},
          {"change", share(function.difference())},
          {"ci_low", interval ? share(interval->low) : Json()},
          {"ci_high", interval ? share(interval->high) : Json()},
          {"difference_low", interval ? Json(interval->low) : Json()},
          {"difference_high", interval ? Json(interval->high) : Json()},
          {"verdict", verdict_name(function.verdict)}};
}

}  // namespace

void add_comparison_json(const Comparison& comparison, Json& document) {
  document["comparison"] = comparison_json(comparison);
  for (const GateResult& gate_result : comparison.gate_results)
    document["gates"].push_back(gate_json(comparison, gate_result));
  if (comparison.functions) {
    document["profile_comparison"] = json_array(
        *comparison.functions, [&](const auto& each) { return function_json(comparison, each); });
  }
  if (!comparison.suite_baseline) return;
  Json& added = document["new_benchmarks"] = Json::array();
  for (const Comparison::Command& command : comparison.commands) {
    if (!command.namesake_runs) added.push_back(command.name);
  }
  document["vanished_benchmarks"] = comparison.vanished;
}

}  // namespace forge_stat::report
