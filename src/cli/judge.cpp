#include "cli/judge.hpp"

#include <algorithm>
#include <array>

#include "cli/exit_status.hpp"
#include "compare/compare.hpp"
#include "report/comparison_output.hpp"

namespace forge_stat::impl {
namespace {

constexpr double kDefaultMargin = 0.01;

Error undecidable(const Gate& gate, const std::string& why) {
  return Error(fmt::format("--fail-if {} cannot be decided: {}", quote(gate.text), why));
}

// Gives the gate the name of its row, which a fallback to user mode has changed.
Gate bind_gate(Gate gate, const Runner& runner) {
  std::vector<std::string> names;
  for (const BoundMetric& metric : runner.metrics()) names.push_back(metric.definition.name);
  for (const PlannedEvent& planned : runner.plan().events) names.push_back(planned.event.name);
  const auto is_known = [&](const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  if (!is_known(gate.event) && is_known(user_only_name(gate.event))) {
    gate.event = user_only_name(gate.event);
  }
  if (!is_known(gate.event)) {
    throw undecidable(gate, fmt::format("{} is not among the events and metrics, which are {}",
                                        quote(gate.event), name_list(names)));
  }
  for (const PlannedEvent& planned : runner.plan().events) {
    if (planned.event.name == gate.event && planned.source == Source::none) {
      throw undecidable(gate, quote(gate.event) + " is not supported: " + planned.reason);
    }
  }
  return gate;
}

}  // namespace

Judge::Judge(const StatOptions& options, const Runner& runner)
    : margin_(options.verdicts.margin.value_or(kDefaultMargin)) {
  const VerdictOptions& verdicts = options.verdicts;
  if (verdicts.baseline) baseline_ = read_baseline(*verdicts.baseline, options.command);
  for (const Gate& typed : verdicts.gates) {
    const Gate& gate = gates_.emplace_back(bind_gate(typed, runner));
    if (options.repeat.runs == 1) {
      throw undecidable(gate, "one run gives no interval, so ask for more runs with -r");
    }
    if (options.repeat.runs == 0) {
      throw undecidable(gate, "-r 0 ends only when interrupted, and then no gate is applied");
    }
    if (baseline_) require_baseline_runs(gate);
  }
  if (verdicts.export_markdown) markdown_.emplace(*verdicts.export_markdown);
}

void Judge::require_baseline_runs(const Gate& gate) const {
  std::optional<std::size_t> most_runs;
  std::vector<std::string> names;
  for (const Series& series : baseline_->measurements.series) {
    names.push_back(series.quantity.name);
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

Judgement Judge::against_baseline(Measurements current, const MachineInfo& machine,
                                  Result& result) {
  std::vector<std::string> warnings = baseline_->warnings;
  if (auto warning = machine_difference(baseline_->machine, machine)) warnings.push_back(*warning);
  if (current.runs > 0) {
    for (std::string& warning : keep_what_is_shared(baseline_->measurements, current)) {
      warnings.push_back(std::move(warning));
    }
  } else {
    warnings.emplace_back("the command's first run broke off, so its counts are not compared");
  }
  const std::array commands{baseline_->measurements, std::move(current)};
  return judge(commands, Pairing::none, std::move(warnings), result);
}

Judgement Judge::among(std::span<const Measurements> commands, Result& result) const {
  return judge(commands, Pairing::by_round, {}, result);
}

Judgement Judge::judge(std::span<const Measurements> commands, Pairing pairing,
                       std::vector<std::string> warnings, Result& result) const {
  Comparison& comparison = result.comparison.emplace(compare(commands, pairing, margin_));
  Judgement judgement{.warnings = std::move(warnings)};
  if (result.exit_status == 0) {
    comparison.gate_results = apply_gates(gates_, comparison);
  } else if (!gates_.empty()) {
    judgement.warnings.push_back(
        fmt::format("the runs ended with status {}, so no gate was applied", result.exit_status));
  }
  for (const GateResult& gate_result : comparison.gate_results) {
    if (gate_result.by_mean) {
      judgement.warnings.push_back(
          fmt::format("the interval straddles the limit of --fail-if {}, so the mean decided: use "
                      "more runs (-r)",
                      quote(gate_result.condition)));
    }
    if (gate_result.outcome == GateResult::Outcome::passed) continue;
    judgement.errors.push_back(gate_result_text(gate_result, comparison));
    const bool failed = gate_result.outcome == GateResult::Outcome::failed;
    result.exit_status = std::max(result.exit_status, failed ? kGateFailed : kOwnFailure);
  }
  // The rulings of one gate come together.
  judgement.warnings.erase(std::unique(judgement.warnings.begin(), judgement.warnings.end()),
                           judgement.warnings.end());
  for (const std::string& warning : judgement.warnings) result.diagnostics.push_back(todo(warning));
  return judgement;
}

void Judge::export_markdown(const Result& result) {
  if (markdown_) markdown_->write(comparison_markdown(*result.comparison, result.diagnostics));
}

}  // namespace forge_stat::impl
