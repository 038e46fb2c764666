#include "compare/gate_evaluator.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "compare/compare.hpp"
#include "compare/functions.hpp"
#include "compare/names.hpp"
#include "compare/suite.hpp"
#include "events/event.hpp"
#include "events/probe_points.hpp"
#include "forge_stat/error.hpp"
#include "result/codes.hpp"
#include "result/exit_status.hpp"
#include "saved/saved.hpp"

namespace forge_stat::compare {
namespace {

constexpr double kDefaultMargin = 0.01;

constexpr Code<Names> kGateDecidedByOneValue{"gate_decided_by_one_value", Severity::warning,
                                             "{} was decided without an interval, because one side "
                                             "has only one value"};

constexpr Code<Names> kProbeNotHit{
    "probe_not_hit", Severity::warning,
    "{} counted 0 for some commands, which may run another file: a probe point covers only the "
    "file that it names"};

void diagnose_probe_points(const Comparison& comparison, Diagnostics& warnings) {
  for (const auto& [quantity, values, namesakes] : comparison.rows) {
    const auto point = events::ProbePointName::parse(quantity.key.name);
    const auto is_zero = [](const ComparedValue& each) {
      return each.summary && each.summary->max == 0;
    };
    if (point && !point->file.empty() && quantity.id.empty() &&
        std::ranges::any_of(values, is_zero) && !std::ranges::all_of(values, is_zero))
      add_for_name(warnings, kProbeNotHit({}), quantity.key.name);
  }
}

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
  // An event's own name may have an @ too.
  const std::string typed = gate.event;
  for (std::size_t at = typed.find('@'); at != typed.npos && !is_known(gate.event);
       at = typed.find('@', at + 1)) {
    const std::string event = typed.substr(0, at);
    if (at != typed.rfind('@') && !is_known(event) && !is_known(events::user_only_name(event)))
      continue;
    gate.event = event;
    gate.region = typed.substr(at + 1);
    break;
  }
  if (!is_known(gate.event) && is_known(events::user_only_name(gate.event))) {
    gate.event = events::user_only_name(gate.event);
  }
  // The top-down tree leaves the prefix off Intel's metrics.
  if (!is_known(gate.event) && is_known("tma_" + gate.event)) gate.event = "tma_" + gate.event;
  if (!is_known(gate.event)) {
    throw undecidable(gate, fmt::format("{} is not among the events and metrics, which are {}",
                                        quote(gate.event), name_list(names)));
  }
  for (const auto& [name, unsupported, unit] : planned) {
    if (name != gate.event) continue;
    if (unsupported) throw undecidable(gate, quote(name) + " is not supported: " + *unsupported);
    if (gate.absolute && !gate.absolute->in(unit))
      throw undecidable(gate, quote(name) + " " + limit_advice(unit));
  }
  return gate;
}

ComparisonOptions bind_gates(ComparisonOptions options, std::span<const PlannedQuantity> planned) {
  student_quantile(1);  // If its module is missing, that should show before the runs.
  for (Gate& gate : options.gates) gate = bind_gate(gate, planned);
  return options;
}

void require_runs(std::span<const Gate> gates, std::uint64_t runs) {
  for (const Gate& gate : gates) {
    if (runs == 1 && !gate.absolute)
      throw undecidable(gate, "one run gives no interval, so ask for more runs with -r");
    if (runs == 0)
      throw undecidable(gate, "-r 0 ends only when interrupted, and then no gate is applied");
  }
}

void require_baseline_runs(const Gate& gate, const Baseline& baseline) {
  if (gate.absolute) return;
  if (baseline.others > 0) {
    throw undecidable(gate, fmt::format("the baseline holds {}, and none of them is this one",
                                        plural(baseline.others, "command")));
  }
  std::optional<std::size_t> most_runs;
  std::vector<std::string> names;
  for (const Series& series : baseline.measurements.series) {
    names.push_back(gate.region ? series.quantity.key.label() + "@" + series.quantity.id
                                : series.quantity.key.label());
    if (gate.watches(series.quantity)) {
      most_runs = std::max(most_runs.value_or(0), series.values().size());
    }
  }
  const std::string event = quote(gate.region ? gate.event + "@" + *gate.region : gate.event);
  if (!most_runs) {
    throw undecidable(gate,
                      fmt::format("the baseline has no {}, only {}", event, name_list(names)));
  }
  if (*most_runs == 0) throw undecidable(gate, event + " was not counted in the baseline");
  if (*most_runs == 1 && !baseline.measurements.may_be_lone) {
    throw undecidable(gate, fmt::format("the baseline has one run of {}, which gives no interval: "
                                        "record it again with -r",
                                        event));
  }
}

double margin_of(const ComparisonOptions& options) {
  return options.margin.value_or(kDefaultMargin);
}

// What the gates are applied to, beside the comparison.
struct Gated {
  std::span<const Measurements> commands;
  std::size_t first_measured = 0;  // Those before it come from a file.
  std::vector<Quantity> left_out{};
};

std::vector<GateResult> results_of(const Gate& gate, const ComparisonOptions& options,
                                   const Comparison& comparison, const Gated& gated) {
  std::vector<GateResult> all;
  if (gate.absolute) {
    for (std::size_t index = gated.first_measured; index < gated.commands.size(); ++index)
      std::ranges::move(apply_limit(gate, gated.commands[index], index), std::back_inserter(all));
    return all;
  }
  all = apply_gates({&gate, 1}, comparison, gated.left_out);
  if (options.skip_unmatched && comparison.suite_baseline) {
    const auto is_new = [&](const GateResult& each) {
      return !comparison.commands[each.command].namesake_runs;
    };
    // A gate that compared nothing has not passed.
    if (!std::ranges::all_of(all, is_new)) std::erase_if(all, is_new);
    return all;
  }
  for (const std::string& name : comparison.vanished) {
    all.push_back({gate.text, {{gate.event}}});
    all.back().vanished = name;
    all.back().doubt = "is only in the baseline";
  }
  return all;
}

Diagnostics judge(const ComparisonOptions& options, const Gated& gated, Diagnostics warnings,
                  Result& result) {
  Comparison& comparison = *result.comparison;
  comparison.changed_only = options.changed_only;
  diagnose_probe_points(comparison, warnings);
  if (result.exit_status == 0) {
    for (const Gate& gate : options.gates) {
      std::ranges::move(results_of(gate, options, comparison, gated),
                        std::back_inserter(comparison.gate_results));
    }
  } else if (!options.gates.empty()) {
    warnings.push_back(kGatesNotApplied(result.exit_status));
  }
  for (const GateResult& gate : comparison.gate_results) {
    if (gate.by_one_value) add_unique(warnings, kGateDecidedByOneValue({gate.condition}));
    if (gate.by_mean) add_unique(warnings, kGateDecidedByMean({gate.condition}));
    if (gate.outcome == GateResult::Outcome::passed) continue;
    const bool failed = gate.outcome == GateResult::Outcome::failed;
    result.exit_status = std::max(result.exit_status, failed ? kGateFailed : kOwnFailure);
  }
  add_unique(result.diagnostics, warnings);
  return warnings;
}

Diagnostics judge_one(const ComparisonOptions& options, std::optional<Baseline> baseline,
                      Measurements current, Result& result) {
  Diagnostics warnings;
  std::vector<Measurements> commands;
  std::vector<Quantity> vanished;
  if (baseline) {
    warnings = baseline->warnings;
    if (auto warning = machine_difference(baseline->machine, result.machine))
      warnings.push_back(*warning);
    if (current.runs > 0) {
      match_names(baseline->measurements, current);
      vanished = vanished_regions(baseline->measurements, current);
      add_unique(warnings, keep_what_is_shared(baseline->measurements, current));
    }
    commands.push_back(std::move(baseline->measurements));
  }
  if (current.runs == 0) warnings.push_back(kFirstRunBrokeOff());
  commands.push_back(std::move(current));
  result.comparison = compare(commands, Pairing::none, margin_of(options));
  result.comparison->commands.back().vanished_regions = std::move(vanished);
  return judge(options,
               {commands, commands.size() - 1, left_out_of(commands.front(), commands.back())},
               std::move(warnings), result);
}

Diagnostics judge_several(const ComparisonOptions& options, const Result* baseline,
                          Result& result) {
  std::vector<Measurements> commands;
  std::vector<const Profile*> profiles;
  for (const Result& each : commands_of(result)) {
    commands.push_back(measurements_of(each));
    if (const Profile* profile = find_profile(each.sections)) profiles.push_back(profile);
  }
  // First the baseline learns every name, and then the others learn them from it.
  for (int pass = 0; pass < 2 && baseline == nullptr; ++pass) {
    for (Measurements& other : std::span(commands).subspan(1)) match_names(commands.front(), other);
  }
  Diagnostics warnings;
  const double margin = margin_of(options);
  result.comparison =
      baseline != nullptr
          ? compare_suite(result, *baseline, options.baseline.value_or(""), margin, warnings)
          : compare(commands, Pairing::by_round, margin);
  if (baseline == nullptr && profiles.size() == commands.size())
    result.comparison->functions = compare_functions(profiles, commands.back().runs, margin);
  return judge(options, {commands}, std::move(warnings), result);
}

// The verdicts that a result was saved with say nothing about the next comparison.
void forget_comparison(Result& result) {
  if (runs_succeeded(result)) result.exit_status = 0;
  const auto keys = words("comparison gates margin new_benchmarks vanished_benchmarks");
  std::erase_if(result.sections,
                [&](const SectionPtr& each) { return std::ranges::count(keys, each->key()) > 0; });
  const auto codes = words(
      "baseline_other_command baseline_failed machine_differs scope_differs not_in_baseline "
      "only_in_baseline counted_differently gates_not_applied gate_decided_by_mean "
      "gate_decided_by_one_value about_baseline probe_not_hit new_benchmarks vanished_benchmarks");
  std::erase_if(result.diagnostics,
                [&](const Diagnostic& each) { return std::ranges::count(codes, each.code) > 0; });
}

}  // namespace

GateEvaluator::GateEvaluator(const ComparisonOptions& options, std::span<const std::string> command,
                             std::span<const PlannedQuantity> planned, std::uint64_t runs) {
  if (options.baseline)
    baseline_ = choose_baseline(read_saved_baseline(options), *options.baseline, command);
  options_ = bind_gates(options, planned);
  require_runs(options_.gates, runs);
  for (const Gate& gate : options_.gates) {
    if (baseline_) require_baseline_runs(gate, *baseline_);
  }
}

GateEvaluator::GateEvaluator(const ComparisonOptions& options,
                             std::span<const PlannedQuantity> planned, std::uint64_t runs)
    : options_(bind_gates(options, planned)) {
  require_runs(options_.gates, runs);
  if (!options.baseline) return;
  suite_ = read_saved_baseline(options);
  // A gate that no benchmark could pass should not wait for the runs.
  Baseline all = choose_baseline(*suite_, *options.baseline, {});
  all.others = 0;
  for (const Result& each : suite_->commands)
    std::ranges::move(measurements_of(each).series, std::back_inserter(all.measurements.series));
  for (const Gate& gate : options_.gates) require_baseline_runs(gate, all);
}

Diagnostics GateEvaluator::compare_with_baseline(Measurements current, Result& result) {
  return judge_one(options_, baseline_, std::move(current), result);
}

Diagnostics GateEvaluator::compare_commands(Result& result) const {
  return judge_several(options_, suite_ ? &*suite_ : nullptr, result);
}

Diagnostics compare_saved(const ComparisonOptions& options, const Result* baseline,
                          Result& result) {
  std::vector<PlannedQuantity> measured;
  for (const Result& each : commands_of(result)) {
    for (const Series& series : measurements_of(each).series) {
      const Quantity& quantity = series.quantity;
      measured.push_back({quantity.key.name, std::nullopt, quantity.unit});
      if (!quantity.key.pmu.empty())
        measured.push_back({quantity.key.label(), std::nullopt, quantity.unit});
    }
  }
  const ComparisonOptions bound = bind_gates(options, measured);
  if (baseline == nullptr && result.commands.size() < 2 && bound.has_gate_on_change())
    throw Error("--fail-if needs --baseline for a limit on a change");
  if (const auto lack = bound.gates.empty() ? std::nullopt : saved::what_job_lacks(result))
    throw undecidable(bound.gates.front(), *lack);
  forget_comparison(result);
  if (!result.commands.empty()) return judge_several(bound, baseline, result);

  std::optional<Baseline> chosen;
  if (baseline != nullptr) {
    chosen = choose_baseline(*baseline, options.baseline.value_or(""), result.command);
    for (const Gate& gate : bound.gates) require_baseline_runs(gate, *chosen);
  }
  return judge_one(bound, std::move(chosen), measurements_of(result), result);
}

}  // namespace forge_stat::compare
