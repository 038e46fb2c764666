#include <cmath>

#include "report/comparison_output.hpp"

namespace forge_stat::impl {
namespace {

Json finite_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }

// Times stay whole nanoseconds.
Json mean_json(const Quantity& quantity, const Reading& reading) {
  if (!reading.summary) return {};
  const double mean = reading.summary->mean;
  return quantity.unit == "ns" ? Json::raw(fmt::format("{:.0f}", mean)) : finite_or_null(mean);
}

// An object about one quantity of one command, which goes on with `rest`.
Json object_about(const Comparison& comparison, std::size_t command, const Quantity& quantity,
                  const std::vector<Json::Member>& rest) {
  std::vector<Json::Member> members{{"command", comparison.commands[command].title},
                                    {"command_index", command},
                                    {"event", quantity.name}};
  if (!quantity.id.empty()) members.push_back({"id", quantity.id});
  if (!quantity.cgroup.empty()) members.push_back({"cgroup", quantity.cgroup});
  members.insert(members.end(), rest.begin(), rest.end());
  return Json::object(members);
}

const char* outcome_name(GateResult::Outcome outcome) {
  if (outcome == GateResult::Outcome::passed) return "passed";
  return outcome == GateResult::Outcome::failed ? "failed" : "undecided";
}

}  // namespace

Json comparison_json(const Comparison& comparison) {
  std::vector<Json> objects;
  for (std::size_t command = 1; command < comparison.commands.size(); ++command) {
    for (const auto& [quantity, readings] : comparison.rows) {
      const Reading& reading = readings[command];
      const std::optional<MeanChange>& change = reading.change;
      const std::optional<Interval> interval = change ? change->interval : std::nullopt;
      objects.push_back(
          object_about(comparison, command, quantity,
                       {{"baseline_mean", mean_json(quantity, readings.front())},
                        {"mean", mean_json(quantity, reading)},
                        {"change", change ? finite_or_null(change->value) : Json()},
                        {"ci_low", interval ? finite_or_null(interval->low) : Json()},
                        {"ci_high", interval ? finite_or_null(interval->high) : Json()},
                        {"verdict", verdict_name(reading.verdict)}}));
    }
  }
  return Json::array(objects);
}

Json gate_results_json(const Comparison& comparison) {
  return Json::array(comparison.gate_results, [&](const GateResult& gate_result) {
    return object_about(comparison, gate_result.command, gate_result.quantity,
                        {{"condition", gate_result.condition},
                         {"outcome", outcome_name(gate_result.outcome)},
                         {"by_mean", gate_result.by_mean}});
  });
}

}  // namespace forge_stat::impl
