#include "session/comparison_session.hpp"

#include <algorithm>

#include "result/codes.hpp"
#include "result/exit_status.hpp"

namespace forge_stat::session {
namespace {

// A diagnostic that not every command has says whose it is.
Diagnostics diagnostics_of_all(std::span<const Result> results) {
  Diagnostics all;
  for (std::size_t command = 0; command < results.size(); ++command) {
    for (Diagnostic diagnostic : results[command].diagnostics) {
      const bool shared = std::ranges::all_of(results, [&](const Result& other) {
        return other.run_elapsed_ns.empty() ||
               std::ranges::count(other.diagnostics, diagnostic) > 0;
      });
      if (!shared) diagnostic.command = command;
      add_unique(all, std::move(diagnostic));
    }
  }
  return all;
}

}  // namespace

ComparisonSession::ComparisonSession(const ComparisonSpec& spec, const kernel::Machine& machine)
    : spec_(spec), machine_(machine), runner_(spec.common, machine) {
  for (const ComparisonSpec::Command& command : spec.commands) commands_.push_back({command.words});
}

void ComparisonSession::check_strict() const {
  if (!spec_.common.strict) return;
  for (const CommandRuns& command : commands_) {
    spec_.common.enforce_strict(runner_.diagnose_in_advance(command));
  }
}

void ComparisonSession::prepare() {
  const Spec& common = spec_.common;
  evaluator_.emplace(common.comparison, common.command, runner_.planned_quantities(),
                     common.repeat.runs);
  for (CommandRuns& command : commands_) {
    if (!common.repeat.pre) command.find_program();
  }
  check_strict();
}

Outcome ComparisonSession::run(RunObserver& observer) {
  runner_.process().detach_children(spec_.show_output);
  runner_.process().hold_signals();
  const std::optional<AbortReason> aborted = run_interleaved(spec_, runner_, commands_, observer);
  Outcome outcome{.exit_status = aborted ? aborted->exit_status : 0};
  if (aborted) outcome.failures.push_back(aborted->message);
  if (commands_.front().repeats.elapsed_ns().empty()) return outcome;

  Result& whole = outcome.result.emplace(Result{.command = spec_.common.command});
  for (std::size_t index = 0; index < commands_.size(); ++index) {
    whole.commands.emplace_back(runner_.conclude(commands_[index])).title =
        spec_.commands[index].text;
  }
  whole.scope = whole.commands.front().scope;
  whole.table.elapsed_ns = whole.commands.front().table.elapsed_ns;
  if (spec_.common.describes_machine) whole.machine = describe_machine(machine_.roots);
  whole.diagnostics = outcome.notes = diagnostics_of_all(whole.commands);
  add_unique(whole.diagnostics, spec_.warnings);
  if (aborted) whole.diagnostics.push_back(kRunsAborted(aborted->message));

  if (const auto failure = spec_.common.strict ? strict_failure(outcome.notes) : std::nullopt) {
    outcome.failures.insert(outcome.failures.begin(), *failure);
    if (!aborted) outcome.exit_status = kOwnFailure;
  }
  whole.exit_status = outcome.exit_status;
  outcome.comparison_warnings = evaluator_->compare_commands(whole);
  outcome.exit_status = whole.exit_status;
  return outcome;
}

}  // namespace forge_stat::session
