#include "compare/gate_evaluator.hpp"

#include <algorithm>
#include <array>

#include "base/escape.hpp"
#include "compare/compare.hpp"
#include "events/event.hpp"
#include "forge_stat/error.hpp"
#include "result/codes.hpp"
#include "result/exit_status.hpp"

namespace forge_stat::compare {
namespace {

constexpr double kDefaultMargin = 0.01;

Error undecidable(const Gate& gate, const std::string& why) {
  return Error(fmt::format("--fail-if {} cannot be decided: {}", quote(gate.text), why));
}

// Gives the gate the name of its row, which a fallback to user mode has changed.
Gate bind_gate(Gate gate, std::span<const PlannedQuantity> planned) {
  Names names;
  for (const PlannedQuantity& quantity : planned) names.push_back(quantity.name);
  const auto is_known = [&](const std::string& name) {
    return std::ranges::find(names, name) != names.end();
  };
  if (!is_known(gate.event) && is_known(events::user_only_name(gate.event))) {
    gate.event = events::user_only_name(gate.event);
  }
  // The top-down tree leaves the prefix off Intel's metrics.
  if (!is_known(gate.event) && is_known("tma_" + gate.event)) gate.event = "tma_" + gate.event;
  if (!is_known(gate.event)) {
    throw undecidable(gate, fmt::format("{} is not among the events and metrics, which are {}",
                                        quote(gate.event), name_list(names)));
  }
  for (const auto& [name, unsupported] : planned) {
    if (name == gate.event && unsupported)
      throw undecidable(gate, quote(name) + " is not supported: " + *unsupported);
  }
  return gate;
}

}  // namespace

GateEvaluator::GateEvaluator(const ComparisonOptions& options, std::span<const std::string> command,
                             std::span<const PlannedQuantity> planned, std::uint64_t runs)
    : margin_(options.margin.value_or(kDefaultMargin)) {
  student_quantile(1);  // If its module is missing, that should show before the runs.
  if (options.baseline) baseline_ = read_baseline(*options.baseline, command);
  for (const Gate& typed : options.gates) {
    const Gate& gate = gates_.emplace_back(bind_gate(typed, planned));
    if (runs == 1)
      throw undecidable(gate, "one run gives no interval, so ask for more runs with -r");
    if (runs == 0) {
      throw undecidable(gate, "-r 0 ends only when interrupted, and then no gate is applied");
    }
    if (baseline_) require_baseline_runs(gate);
  }
}

void GateEvaluator::require_baseline_runs(const Gate& gate) const {
  if (baseline_->others > 1) {
    throw undecidable(gate,
                      fmt::format("the baseline holds {} commands, and none of them is this one",
                                  baseline_->others));
  }
  std::optional<std::size_t> most_runs;
  std::vector<std::string> names;
  for (const Series& series : baseline_->measurements.series) {
    names.push_back(series.quantity.key.label());
    if (gate.watches(series.quantity)) {
      most_runs = std::max(most_runs.value_or(0), series.values().size());
    }
  }
  const std::string event = quote(gate.event);
  if (!most_runs) {
    throw undecidable(gate,
                      fmt::format("the baseline has no {}, only {}", event, name_list(names)));
  }
  if (*most_runs == 0) throw undecidable(gate, event + " was not counted in the baseline");
  if (*most_runs == 1) {
    throw undecidable(gate, fmt::format("the baseline has one run of {}, which gives no interval: "
                                        "record it again with -r",
                                        event));
  }
}

Diagnostics GateEvaluator::compare_with_baseline(Measurements current, Result& result) {
  Diagnostics warnings = baseline_->warnings;
  if (auto warning = machine_difference(baseline_->machine, result.machine))
    warnings.push_back(*warning);
  if (current.runs > 0) {
    add_unique(warnings, keep_what_is_shared(baseline_->measurements, current));
  } else {
    warnings.push_back(kFirstRunBrokeOff());
  }
  const std::array commands{baseline_->measurements, std::move(current)};
  return evaluate(commands, Pairing::none, std::move(warnings), result);
}

Diagnostics GateEvaluator::compare_commands(Result& result) const {
  std::vector<Measurements> commands;
  for (const Result& each : result.commands) commands.push_back(measurements_of(each));
  return evaluate(commands, Pairing::by_round, {}, result);
}

Diagnostics GateEvaluator::evaluate(std::span<const Measurements> commands, Pairing pairing,
                                    Diagnostics warnings, Result& result) const {
  Comparison& comparison = result.comparison.emplace(compare(commands, pairing, margin_));
  if (result.exit_status == 0) {
    comparison.gate_results =
        apply_gates(gates_, comparison, left_out_of(commands.front(), commands.back()));
  } else if (!gates_.empty()) {
    warnings.push_back(kGatesNotApplied(result.exit_status));
  }
  for (const GateResult& gate : comparison.gate_results) {
    if (gate.by_mean) add_unique(warnings, kGateDecidedByMean({gate.condition}));
    if (gate.outcome == GateResult::Outcome::passed) continue;
    const bool failed = gate.outcome == GateResult::Outcome::failed;
    result.exit_status = std::max(result.exit_status, failed ? kGateFailed : kOwnFailure);
  }
  add_unique(result.diagnostics, warnings);
  return warnings;
}

}  // namespace forge_stat::compare
