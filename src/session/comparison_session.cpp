#include "session/comparison_session.hpp"

#include <algorithm>

#include "compare/suite.hpp"
#include "kernel/command_streams.hpp"
#include "result/codes.hpp"
#include "result/exit_status.hpp"

namespace forge_stat::session {
namespace {

constexpr Code<> kInputIgnored{
    "input_ignored", Severity::warning,
    "the commands read /dev/null, not what is redirected into compare: use --command-input FILE"};

Diagnostics diagnostics_of_all(std::span<const Result> results) {
  std::vector<const Diagnostics*> by_command;
  for (const Result& each : results)
    by_command.push_back(each.run_elapsed_ns.empty() ? nullptr : &each.diagnostics);
  return compare::merge_diagnostics(by_command);
}

}  // namespace

ComparisonSession::ComparisonSession(const ComparisonSpec& spec, const kernel::Machine& machine)
    : spec_(spec), machine_(machine), runner_(spec.common, machine) {
  for (const ComparisonSpec::Command& command : spec.commands) {
    commands_.push_back({.words = command.words, .setting = command.setting});
    Instruments& own = instruments_.emplace_back();
    for (const auto& request : spec.common.instruments) {
      if (request->wanted(spec.common))
        own.push_back(request->make(spec.common, machine, runner_.target(), runner_.plan()));
    }
  }
}

std::string ComparisonSession::explain() const {
  std::string text = runner_.explanation();
  for (const auto& instrument : instruments_.front()) text += instrument->explain();
  return text;
}

void ComparisonSession::check_strict() const {
  if (!spec_.common.strict) return;
  for (const CommandRuns& command : commands_) {
    spec_.common.enforce_strict(runner_.diagnose_in_advance(command));
  }
  for (const auto& instrument : instruments_.front())
    spec_.common.enforce_strict(instrument->diagnose_in_advance());
}

void ComparisonSession::prepare() {
  const Spec& common = spec_.common;
  evaluator_.emplace(common.comparison, runner_.planned_quantities(), common.repeat.runs);
  for (CommandRuns& command : commands_) {
    if (common.repeat.pre) continue;  // It may make either file.
    command.find_program();
    if (command.setting.input) kernel::open_command_input(*command.setting.input);
  }
  check_strict();
  for (const Instruments& own : instruments_) {
    for (const auto& instrument : own) instrument->open(runner_.target());
  }
}

void ComparisonSession::conclude(std::size_t index, Result& whole, Outcome& outcome) {
  const ComparisonSpec::Command& command = spec_.commands[index];
  Result& result = whole.commands.emplace_back(runner_.conclude(commands_[index]));
  result.title = command.text;
  result.name = command.name;
  result.parameters = command.parameters;
  result.machine = whole.machine;
  if (result.run_elapsed_ns.empty()) return;
  for (const auto& instrument : instruments_[index]) {
    instrument->finish(result);
    const std::optional<std::string> failure = instrument->failure();
    if (!failure || !outcome.failures.empty()) continue;
    outcome.failures.push_back(*failure);
    outcome.exit_status = kOwnFailure;
  }
}

Outcome ComparisonSession::run(RunObserver& observer) {
  runner_.process().detach_children(spec_.shows_output());
  if (spec_.output == ComparisonSpec::Output::pipe)
    runner_.process().give_output(kernel::open_drained_pipe());
  runner_.process().hold_signals();
  const std::optional<AbortReason> aborted =
      run_interleaved(spec_, runner_, commands_, instruments_, observer);
  Outcome outcome{.exit_status = aborted ? aborted->exit_status : 0};
  if (aborted) outcome.failures.push_back(aborted->message);
  if (commands_.front().repeats.elapsed_ns().empty()) return outcome;

  Result& whole = outcome.result.emplace(Result{.command = spec_.common.command});
  if (spec_.common.describes_machine || spec_.common.comparison.baseline)
    whole.machine = describe_machine(machine_.roots);
  for (std::size_t index = 0; index < commands_.size(); ++index) conclude(index, whole, outcome);
  whole.scope = whole.commands.front().scope;
  whole.table.elapsed_ns = whole.commands.front().table.elapsed_ns;
  whole.diagnostics = outcome.notes = diagnostics_of_all(whole.commands);
  add_unique(whole.diagnostics, spec_.warnings);
  if (aborted) whole.diagnostics.push_back(kRunsAborted(aborted->message));

  if (const auto failure = spec_.common.strict ? strict_failure(outcome.notes) : std::nullopt) {
    outcome.failures.insert(outcome.failures.begin(), *failure);
    if (!aborted) outcome.exit_status = kOwnFailure;
  }
  whole.exit_status = outcome.exit_status;
  outcome.succeeded = outcome.exit_status == 0;
  outcome.comparison_warnings = evaluator_->compare_commands(whole);
  // A pipe may have been empty at the start.
  if (const auto late = diagnose_ignored_input(spec_);
      late && std::ranges::count(spec_.warnings, *late) == 0) {
    outcome.comparison_warnings.push_back(*late);
    whole.diagnostics.push_back(*late);
  }
  outcome.exit_status = whole.exit_status;
  return outcome;
}

std::optional<Diagnostic> diagnose_ignored_input(const ComparisonSpec& spec) {
  if (spec.commands.front().setting.input || !kernel::input_is_waiting()) return std::nullopt;
  return kInputIgnored();
}

}  // namespace forge_stat::session
