#include "cli/runner.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "analysis/derived.hpp"
#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "cli/exit_status.hpp"
#include "count/blind_spots.hpp"
#include "count/explain.hpp"
#include "count/passes.hpp"
#include "count/trial.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::impl {
namespace {

// A pass that broke off did other work than the first, so its rows stay uncounted.
void add_pass(RunOutcome& first, const RunOutcome& later, std::size_t pass) {
  first.status = later.status;
  first.interrupted_by = later.interrupted_by;
  if (later.broke_off()) return;
  first.timed_out = first.timed_out || later.timed_out;
  merge_pass(first.table, later.table, pass);
  add_unique(first.diagnostics, later.diagnostics);
}

std::vector<std::string> scope_of(const StatOptions& options, const Target& target,
                                  const Command& command) {
  std::vector<std::string> flags;
  const auto add = [&](bool given, std::string flag) {
    if (given) flags.push_back(std::move(flag));
  };
  const WindowOptions& window = options.window;
  const CpuSet& cpus = options.target.cpus;
  add(target.counts_cpus() || target.skip_inaccessible,
      cpus.empty() ? "-a" : "-C " + cpus.to_string());
  add(!options.target.pids.empty(), "-p");
  add(!options.target.tids.empty(), "-t");
  add(options.target.no_inherit, "-i");
  add(window.delay > 0, fmt::format("-D {}", window.delay / kMillisecond));
  add(window.control.has_value(), "--control");
  add(!options.sheet.scale, "--no-scale");

  // A limit changes the counts of a command only if it is reached.
  if (target.kind == Target::Kind::command && command.timeouts == 0) return flags;
  const std::size_t runs = command.repeats.elapsed_ns().size();
  const std::string reached = command.timeouts > 0 && command.timeouts < runs
                                  ? fmt::format(" (in {} of {} runs)", command.timeouts, runs)
                                  : "";
  add(window.timeout > 0, fmt::format("--timeout {}{}", window.timeout / kMillisecond, reached));
  add(window.interval_count > 0,
      fmt::format("-I {} --interval-count {}{}", window.interval / kMillisecond,
                  window.interval_count, reached));
  return flags;
}

}  // namespace

void Command::find_program() {
  if (!words.empty()) program = Executable::find(words);
}

void Command::keep(const RunOutcome& run) {
  repeats.add(run.table);
  add_unique(diagnostics, run.diagnostics);
  times = run.command_times;
  timeouts += run.timed_out ? 1 : 0;
}

int Attempt::exit_status() const {
  if (interrupted_by != 0) return kBySignal + interrupted_by;
  return run ? run->status : 0;
}

Runner::Runner(const StatOptions& options, const Machine& machine)
    : options_(options),
      machine_(machine),
      target_(choose_target(options, machine.roots)),
      plan_(plan_events()) {
  if (options.repeat.in_passes) passes_ = split_into_passes(machine.kernel, target_, plan_);
  if (options.repeat.runs != 1 || options.repeat.warmups > 0 || passes_.size() > 1)
    input_.emplace();
  if (options.strict || options.explain) foresee_multiplexing();
}

Plan Runner::plan_events() {
  EventSelection selection = select_events(options_.events, target_, machine_.roots);
  metrics_ = std::move(selection.metrics);
  return make_plan(machine_, std::move(selection.groups), target_, selection.core_types);
}

void Runner::foresee_multiplexing() {
  const auto plans = plans_to_run();
  if (std::any_of(plans.begin(), plans.end(),
                  [&](const Plan& plan) { return will_multiplex(machine_.kernel, plan); })) {
    plan_.diagnostics.push_back(
        todo("the groups need more counters than the PMU has, so they would be multiplexed or not "
             "counted",
             true));
  }
}

std::span<const Plan> Runner::plans_to_run() const {
  return passes_.empty() ? std::span(&plan_, 1) : std::span(passes_);
}

std::string Runner::explanation() const { return explain(plan_, passes_); }

Diagnostics Runner::notes_in_advance(const Command& command) const {
  Diagnostics diagnostics = plan_.diagnose_events();
  add_unique(diagnostics, plan_.diagnostics);
  if (target_.kind == Target::Kind::command && command.program && command.program->stops_counting &&
      !plan_.groups.empty()) {
    diagnostics.push_back(todo(fmt::format("nothing would be counted: {}", kCutShort), true));
  }
  return diagnostics;
}

Attempt Runner::run(Command& command, const Attendants& attendants) {
  return run_passes(plans_to_run(), command, attendants, false);
}

Attempt Runner::warm_up(Command& command, ControlChannel* control) {
  return run_passes(plans_to_run().first(1), command, {.control = control}, true);
}

Attempt Runner::run_passes(std::span<const Plan> passes, Command& command,
                           const Attendants& attendants, bool warming_up) {
  const RepeatOptions& repeat = options_.repeat;
  Attempt attempt;
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    if (!passes_hook("--pre", repeat.pre, attempt)) break;
    if (repeat.pre) command.find_program();  // The hook may have built it.
    if (repeat.sync) sync();
    if (const auto interruption = process_.take_interruption()) {
      attempt.interrupted_by = interruption->signal;
      break;
    }
    if (input_) input_->mark();
    RunOutcome outcome = run_once(
        {machine_, options_, passes[pass], target_, command.program, process_, attendants});
    mind_input(warming_up || pass + 1 < passes.size(), command);
    // Ctrl-C may have ended the command before we had looked for it.
    if (outcome.status != 0 && outcome.interrupted_by == 0) {
      outcome.interrupted_by = process_.take_interruption().value_or(Interruption{}).signal;
    }
    if (attempt.run) {
      add_pass(*attempt.run, outcome, pass + 1);
    } else {
      attempt.run = std::move(outcome);
    }
    if (!passes_hook("--post", repeat.post, attempt) || attempt.run->broke_off()) break;
  }
  return attempt;
}

// Under -r it stays where it is, as in perf: the runs may be meant to take a line each.
void Runner::mind_input(bool needs_same, Command& command) const {
  if (!needs_same && options_.repeat.runs == 1) return;
  if (!input_->was_read() || (needs_same && input_->rewind())) return;
  const Diagnostic diagnostic = todo(
      "a run read from standard input, so the next did not get the same: give the command a file",
      needs_same);
  add_unique(command.diagnostics, {&diagnostic, 1});
}

bool Runner::passes_hook(std::string_view flag, const std::optional<std::string>& hook,
                         Attempt& attempt) {
  if (!hook) return true;
  const RunOutcome outcome = run_hook(*hook, process_);
  attempt.interrupted_by = outcome.interrupted_by;
  if (outcome.interrupted_by == 0 && outcome.status != 0) {
    attempt.hook_failure =
        fmt::format("{} {} failed with status {}", flag, quote(*hook), outcome.status);
  }
  return !outcome.broke_off();
}

void Runner::compute_metrics(Table& table) const {
  add_metrics(table, metrics_);
  if (!options_.output.derived_columns) return;
  if (!options_.output.metric_only) {
    add_derived_columns(table);
  } else if (metrics_.empty()) {
    add_steady_derived_columns(table);
  }
}

Result Runner::conclude(const Command& command) const {
  Result result{.command = command.words,
                .scope = scope_of(options_, target_, command),
                .table = command.repeats.mean(),
                .run_elapsed_ns = command.repeats.elapsed_ns(),
                .command_times = command.times};
  const std::vector<Row>& rows = result.table.rows;
  compute_metrics(result.table);
  result.diagnostics = diagnose_rows(rows);
  add_unique(result.diagnostics, plan_.diagnostics);
  add_unique(result.diagnostics, command.diagnostics);
  add_unique(result.diagnostics, diagnose_metrics(result.table));
  if (!options_.sheet.scale &&
      std::any_of(rows.begin(), rows.end(), [](const Row& row) { return row.multiplexed(); })) {
    result.diagnostics.push_back(
        todo("with --no-scale, multiplexed counts cover only the time that they ran"));
  }
  return result;
}

MachineInfo describe_machine(const Roots& roots) {
  utsname system{};
  uname(&system);
  const auto cpus = CpuSet::read(roots.sysfs + "/devices/system/cpu/online");
  return {system.release, cpu_model(roots),
          cpus ? cpus->size() : static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN))};
}

}  // namespace forge_stat::impl
