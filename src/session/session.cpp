#include "session/session.hpp"

#include "base/escape.hpp"
#include "base/text.hpp"
#include "result/codes.hpp"
#include "result/exit_status.hpp"

namespace forge_stat::session {
namespace {

std::string id_list(std::span<const pid_t> ids) {
  std::vector<std::string> numbers;
  for (const pid_t id : ids) numbers.push_back(fmt::format("{}", id));
  return quote(join(numbers, ","));
}

std::string subject_of(const Spec& spec, const attach::Target& target) {
  if (target.kind == attach::Target::Kind::command) return quote(join(spec.command, " "));
  if (target.kind == attach::Target::Kind::threads) return "thread id " + id_list(target.ids);
  if (!spec.target.pids.empty())
    return "process id " + id_list(target.ids) + (target.children ? " with its descendants" : "");
  return spec.target.cpus.empty() ? "'system wide'" : "'CPU(s) " + target.cpus.to_string() + "'";
}

std::string how_it_ended(const RunOutcome& run) {
  return fmt::format("{} with status {}", run.interrupted_by != 0 ? "was interrupted" : "failed",
                     run.status);
}

}  // namespace

Session::Session(const Spec& spec, const kernel::Machine& machine)
    : spec_(spec), machine_(machine), runner_(spec, machine), command_{.words = spec.command} {
  if (spec.attaches() && (spec.target.all_cpus || !spec.target.cpus.empty()))
    command_.diagnostics.push_back(kTasksOverrideCpus());
  for (const auto& request : spec.instruments) {
    if (request->wanted(spec))
      request->add_instruments(spec, machine, runner_.target(), runner_.plan(), instruments_);
  }
}

std::string Session::explain() const {
  std::string text = runner_.explanation();
  for (const auto& instrument : instruments_) text += instrument->explain();
  return text;
}

void Session::check_strict() const {
  if (!spec_.strict) return;
  Diagnostics known = runner_.diagnose_in_advance(command_);
  for (const auto& instrument : instruments_) add_unique(known, instrument->diagnose_in_advance());
  spec_.enforce_strict(known);
}

void Session::prepare() {
  if (spec_.comparison.wanted())
    evaluator_.emplace(spec_.comparison, spec_.command, runner_.planned_quantities(),
                       spec_.repeat.runs);
  if (!spec_.repeat.pre) command_.find_program();
  check_strict();
  runner_.open_control();
}

void Session::open() {
  for (const auto& instrument : instruments_) instrument->open(runner_.target());
}

Outcome Session::run(RunObserver& observer) {
  runner_.process().hold_signals();
  observer.on_start();
  began_ns_ = monotonic_ns();
  if (warm_up()) repeat(observer);
  if (!command_.repeats.elapsed_ns().empty()) conclude(observer);
  return std::move(outcome_);
}

bool Session::goes_on_after(const Attempt& attempt) {
  outcome_.exit_status = attempt.hook_failure ? kOwnFailure : attempt.exit_status();
  if (attempt.hook_failure) outcome_.failures.push_back(*attempt.hook_failure);
  if (attempt.error) {
    outcome_.failures.push_back(*attempt.error);
    launch_failed_ = attempt.error_status != kOwnFailure;
  }
  if (attempt.run) interrupted_by_ = attempt.run->interrupted_by;
  return !attempt.ends_repeats();
}

// A command may take the signal well, and exit with 0.
void Session::deny_success_if_interrupted() {
  if (outcome_.exit_status == 0 && interrupted_by_ != 0)
    outcome_.exit_status = kBySignal + interrupted_by_;
}

bool Session::warm_up() {
  for (std::uint64_t run = 1; run <= spec_.repeat.warmups; ++run) {
    const Attempt attempt = runner_.warm_up(command_);
    if (goes_on_after(attempt)) continue;
    if (attempt.run && attempt.run->broke_off()) {
      deny_success_if_interrupted();
      outcome_.failures.insert(outcome_.failures.begin(),
                               fmt::format("warm-up run {} {}, so nothing was counted", run,
                                           how_it_ended(*attempt.run)));
    }
    return false;
  }
  return true;
}

void Session::repeat(RunObserver& observer) {
  for (std::uint64_t done = 0; spec_.repeat.runs == 0 || done < spec_.repeat.runs; ++done) {
    const Attempt attempt = runner_.run(command_, instruments_, observer);
    // A run that broke off did other work than the rest, and would falsify their mean.
    if (attempt.run && done > 0 && attempt.run->broke_off()) {
      command_.diagnostics.push_back(kRunLeftOut(done + 1, how_it_ended(*attempt.run)));
    } else if (attempt.run) {
      command_.keep(*attempt.run);
      kept_broken_run_ = attempt.run->broke_off();
    }
    if (attempt.error) {
      command_.diagnostics.push_back(
          kRunsAborted(fmt::format("run {} could not be made: {}", done + 1, *attempt.error)));
    }
    if (!goes_on_after(attempt) || observer.failed()) return;
  }
}

void Session::conclude(RunObserver& observer) {
  Result& result = outcome_.result.emplace(runner_.conclude(command_));
  result.session_ns = monotonic_ns() - began_ns_;
  result.subject = subject_of(spec_, runner_.target());
  result.title = spec_.command.empty() ? result.subject : join(spec_.command, " ");
  std::vector<std::string>& failures = outcome_.failures;
  const auto fail_once = [&](const std::optional<std::string>& failure) {
    if (failure && failures.empty()) failures.push_back(*failure);
  };
  for (const auto& instrument : instruments_) {
    instrument->finish(result);
    fail_once(instrument->failure());
  }
  if (spec_.strict) fail_once(strict_failure(result.diagnostics));
  observer.on_measured(result);

  const analysis::FileContext context{result.title, [&] { return observer.counts_text(result); },
                                      result.diagnostics, &result.table, &result.region_slices};
  for (const auto& instrument : instruments_) {
    try {
      add_unique(outcome_.notes, instrument->write_files(context));
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  add_unique(result.diagnostics, outcome_.notes);

  if (!spec_.comparison.gates.empty()) deny_success_if_interrupted();
  // A command that could not be launched has the status that a shell would give.
  result.exit_status =
      failures.size() > (launch_failed_ ? 1U : 0U) ? kOwnFailure : outcome_.exit_status;
  outcome_.succeeded = result.exit_status == 0 && interrupted_by_ == 0;
  if (evaluator_ || spec_.describes_machine) result.machine = describe_machine(machine_.roots);
  if (evaluator_) {
    outcome_.comparison_warnings = evaluator_->compare_with_baseline(
        kept_broken_run_ ? compare::Measurements{result.title} : compare::measurements_of(result),
        result);
  }
  outcome_.exit_status = result.exit_status;
}

}  // namespace forge_stat::session
