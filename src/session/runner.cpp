#include "session/runner.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "count/blind_spots.hpp"
#include "count/explain.hpp"
#include "count/group_probe.hpp"
#include "count/passes.hpp"
#include "events/probe_points.hpp"
#include "kernel/command_streams.hpp"
#include "kernel/topology.hpp"
#include "metrics/derived_columns.hpp"
#include "metrics/recipe.hpp"
#include "result/codes.hpp"
#include "result/exit_status.hpp"
#include "result/task_rows.hpp"
#include "session/instruments/counting/counting.hpp"
#include "session/instruments/counting/exit_counts.hpp"
#include "session/instruments/regions/regions.hpp"
#include "session/job_place.hpp"

namespace forge_stat::session {
namespace {

// A pass that broke off did other work than the first, so its rows stay uncounted.
void add_pass(RunOutcome& first, const RunOutcome& later, std::size_t pass) {
  first.status = later.status;
  first.interrupted_by = later.interrupted_by;
  if (later.broke_off()) return;
  first.timed_out = first.timed_out || later.timed_out;
  count::merge_pass(first.table, later.table, pass);
  add_unique(first.diagnostics, later.diagnostics);
}

attach::Target target_on(const Spec& spec, const kernel::Machine& machine) {
  attach::Target target = choose_target(spec, machine.roots);
  target.by_samples = target.per_task && !tasks_report_counts(machine.kernel);
  return target;
}

Scope scope_of(const Spec& spec, const attach::Target& target, const CommandRuns& command) {
  const WindowOptions& window = spec.window;
  Scope scope{.processes = !spec.target.pids.empty(),
              .children = spec.target.children,
              .threads = !spec.target.tids.empty(),
              .no_inherit = spec.target.no_inherit,
              .delay_ms = window.delay / kMillisecond,
              .controlled = window.control.has_value(),
              .unscaled = !spec.rows.scale};
  if (target.counts_cpus() || target.skip_inaccessible) scope.cpus = spec.target.cpus;

  // A limit changes the counts of a command only if it is reached.
  if (target.kind == attach::Target::Kind::command && command.timeouts == 0) return scope;
  scope.timeout_ms = window.timeout / kMillisecond;
  scope.interval_count = window.interval_count;
  if (window.interval_count > 0) scope.interval_ms = window.interval / kMillisecond;
  const std::size_t runs = command.repeats.elapsed_ns().size();
  if (command.timeouts > 0 && command.timeouts < runs &&
      scope.timeout_ms + scope.interval_count > 0) {
    scope.limited_runs = command.timeouts;
    scope.runs = runs;
  }
  return scope;
}

}  // namespace

void CommandRuns::find_program() {
  if (!words.empty()) program = kernel::Executable::find(words);
}

void CommandRuns::keep(const RunOutcome& run) {
  repeats.add(run.table, run.diagnostics);
  add_unique(diagnostics, run.diagnostics);
  times = run.command_times;
  timeouts += run.timed_out ? 1 : 0;
  region_slices.append(run.region_slices);
}

int Attempt::exit_status() const {
  if (interrupted_by != 0) return kBySignal + interrupted_by;
  if (error) return error_status;
  return run ? run->status : 0;
}

Runner::Runner(const Spec& spec, const kernel::Machine& machine)
    : spec_(spec), machine_(machine), target_(target_on(spec, machine)), plan_(plan_events()) {
  if (spec.repeat.in_passes) passes_ = count::split_into_passes(machine.kernel, target_, plan_);
  if (spec.repeat.runs != 1 || spec.repeat.warmups > 0 || passes_.size() > 1) input_.emplace();
  if (spec.strict || spec.explain) foresee_multiplexing();
  if (spec.regions.wanted) {
    for (const count::Plan& plan : plans_to_run())
      region_plans_.push_back(plan_regions(machine.kernel, target_, plan, plan_.diagnostics));
  }
  count::diagnose_children(target_, machine.roots, plan_.diagnostics);
}

count::Plan Runner::plan_events() {
  EventSelection selection = select_events(spec_, target_, machine_);
  metrics_ = std::move(selection.metrics);
  for_topdown_ = std::move(selection.for_topdown);
  count::Plan plan =
      count::make_plan(machine_, std::move(selection.groups), target_, selection.core_types);
  // A tree's heading says already that it is of one type of core.
  for (Diagnostic& diagnostic : plan.diagnostics) {
    if (diagnostic.code != kSomeCoresOnly.name) continue;
    for (const std::size_t event : for_topdown_) {
      Names& names = std::get<Names>(diagnostic.arguments.front());
      const auto name = std::ranges::find(names, plan.events[event].event.name);
      if (name != names.end()) names.erase(name);
    }
  }
  std::erase(plan.diagnostics, kSomeCoresOnly({}));
  add_unique(plan.diagnostics, selection.diagnostics);
  return plan;
}

void Runner::foresee_multiplexing() {
  const auto plans = plans_to_run();
  if (std::ranges::any_of(
          plans, [&](const count::Plan& plan) { return will_multiplex(machine_.kernel, plan); })) {
    plan_.diagnostics.push_back(kWouldMultiplex());
  }
}

std::span<const count::Plan> Runner::plans_to_run() const {
  return passes_.empty() ? std::span(&plan_, 1) : std::span(passes_);
}

std::string Runner::explanation() const { return explain(plan_, passes_); }

std::vector<compare::PlannedQuantity> Runner::planned_quantities() const {
  std::vector<compare::PlannedQuantity> all;
  for (const metrics::BoundMetric& metric : metrics_) {
    all.push_back({metric.blank.name});
    if (metric.blank.one_core_type) all.push_back({metric.blank.label()});
  }
  for (std::size_t event = 0; event < plan_.events.size(); ++event) {
    if (std::ranges::binary_search(for_topdown_, event)) continue;
    const attach::PlannedEvent& planned = plan_.events[event];
    all.push_back({planned.event.name, std::nullopt, planned.event.unit});
    if (planned.source == attach::Source::none) all.back().unsupported = planned.reason;
  }
  if (spec_.regions.wanted) all.push_back({std::string(kCallsName)});
  return all;
}

Diagnostics Runner::diagnose_in_advance(const CommandRuns& command) const {
  Diagnostics diagnostics = plan_.diagnose_events();
  add_unique(diagnostics, plan_.diagnostics);
  if (target_.kind == attach::Target::Kind::command && command.program &&
      command.program->stops_counting && !plan_.groups.empty()) {
    diagnostics.push_back(kWouldCountNothing(kernel::kCutShort));
  }
  diagnose_offsets(command, diagnostics);
  return diagnostics;
}

void Runner::diagnose_offsets(const CommandRuns& command, Diagnostics& diagnostics) const {
  if (target_.kind == attach::Target::Kind::command && command.program) {
    count::diagnose_offsets(plan_, command.program->path, diagnostics);
  } else if (target_.has_running_tasks() && target_.ids.size() == 1) {
    count::diagnose_offsets(plan_, fmt::format("{}/{}/exe", machine_.roots.procfs, target_.ids[0]),
                            diagnostics);
  }
}

void Runner::open_control() {
  if (spec_.window.control) control_.emplace(*spec_.window.control);
}

Attempt Runner::run(CommandRuns& command, std::span<const std::unique_ptr<Instrument>> others,
                    RunObserver& observer) {
  return run_passes(command, others, observer, false);
}

Attempt Runner::warm_up(CommandRuns& command) {
  RunObserver nobody;
  return run_passes(command, {}, nobody, true);
}

RunOutcome Runner::run_pass(std::size_t pass, const CommandRuns& command,
                            std::span<const std::unique_ptr<Instrument>> others,
                            RunObserver& observer) {
  const bool has_regions = !region_plans_.empty();
  const count::Plan& plan = has_regions ? region_plans_[pass].whole_run : plans_to_run()[pass];
  const std::unique_ptr<Instrument> counters = counting_instrument(spec_, machine_, plan);
  const std::unique_ptr<Instrument> regions =
      has_regions ? region_instrument(spec_, machine_.roots, region_plans_[pass]) : nullptr;
  std::vector<Instrument*> instruments{counters.get()};
  for (const auto& other : others) instruments.push_back(other.get());
  if (regions) instruments.push_back(regions.get());
  const auto is_max_rss = [](const attach::PlannedEvent& each) {
    return each.event.tool == Tool::max_rss;
  };
  return run_once({.machine = machine_,
                   .window = spec_.window,
                   .target = target_,
                   .program = command.program,
                   .process = process_,
                   .instruments = instruments,
                   .uses_kernel_events = !plan.groups.empty() || !others.empty(),
                   .measures_memory = std::ranges::any_of(plan.events, is_max_rss),
                   .control = control_ ? &*control_ : nullptr,
                   .observer = observer,
                   .on_interval = [&](Interval& interval) {
                     compute_metrics(interval.table);
                     observer.on_interval(interval);
                   }});
}

Attempt Runner::run_passes(CommandRuns& command,
                           std::span<const std::unique_ptr<Instrument>> others,
                           RunObserver& observer, bool warming_up) {
  const std::size_t passes = warming_up ? 1 : plans_to_run().size();
  Attempt attempt;
  // An error ends the repeats, but must not cost the runs that were made before it.
  try {
    std::size_t pass = 0;
    while (pass < passes &&
           add_pass_to(attempt, pass, command, others, observer, warming_up || pass + 1 < passes))
      ++pass;
  } catch (const kernel::LaunchError& error) {
    attempt.error = error.what();
    attempt.error_status = error.code() == ENOENT ? kNotFound : kNotExecutable;
  } catch (const Error& error) {
    attempt.error = error.what();
    attempt.error_status = kOwnFailure;
  }
  return attempt;
}

// False if no further pass should follow.
bool Runner::add_pass_to(Attempt& attempt, std::size_t pass, CommandRuns& command,
                         std::span<const std::unique_ptr<Instrument>> others, RunObserver& observer,
                         bool needs_same_input) {
  const RepeatOptions& repeat = spec_.repeat;
  const RunSetting& own = command.setting;
  if (!hook_succeeds("--pre", own.pre ? own.pre : repeat.pre, attempt)) return false;
  if (repeat.pre) command.find_program();  // The hook may have built it.
  if (events::active_probe_points != nullptr) events::active_probe_points->check_files();
  if (repeat.sync) sync();
  if (const auto interruption = process_.take_interruption()) {
    attempt.interrupted_by = interruption->signal;
    return false;
  }
  if (input_) input_->mark();
  if (own.input) process_.give_input(kernel::open_command_input(*own.input));
  RunOutcome outcome = run_pass(pass, command, others, observer);
  process_.give_input({});
  rewind_stdin(needs_same_input, command);
  // Ctrl-C may have ended the command before we had looked for it.
  if (outcome.status != 0 && outcome.interrupted_by == 0) {
    outcome.interrupted_by = process_.take_interruption().value_or(kernel::Interruption{}).signal;
  }
  if (attempt.run) {
    add_pass(*attempt.run, outcome, pass + 1);
  } else {
    attempt.run = std::move(outcome);
  }
  return hook_succeeds("--post", own.post ? own.post : repeat.post, attempt) &&
         !attempt.run->broke_off();
}

// Under -r it stays where it is, as in perf: the runs may be meant to take a line each.
void Runner::rewind_stdin(bool needs_same, CommandRuns& command) const {
  if (!needs_same && spec_.repeat.runs == 1) return;
  if (!input_->was_read() || (needs_same && input_->rewind())) return;
  Diagnostic consumed = kInputConsumed();
  if (needs_same) consumed.severity = Severity::warning;
  add_unique(command.diagnostics, std::move(consumed));
}

bool Runner::hook_succeeds(std::string_view flag, const std::optional<std::string>& hook,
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
  for (Row& row : table.rows) row.for_topdown = std::ranges::binary_search(for_topdown_, row.event);
  metrics::add_metrics(table, metrics_);
  if (spec_.derived_columns == DerivedColumns::usual) metrics::add_derived_columns(table);
  if (spec_.derived_columns == DerivedColumns::for_metric_only && metrics_.empty())
    metrics::add_steady_derived_columns(table);
}

Result Runner::conclude(const CommandRuns& command) const {
  Result result{.command = command.words,
                .scope = scope_of(spec_, target_, command),
                .table = command.repeats.mean(),
                .run_elapsed_ns = command.repeats.elapsed_ns(),
                .command_times = command.times};
  const std::vector<Row>& rows = result.table.rows;
  if (is_divided(result.table)) {
    order_by_size(result.table);
    result.total = total_of(result.table);
    compute_metrics(result.total);
  }
  compute_metrics(result.table);
  result.aggregation = spec_.rows.aggregation;
  if (spec_.describes_machine) metrics::attach_recipes(result.table, metrics_);
  // A task need not ever run on the cores whose tree came with the default events.
  std::vector<Row> asked_for;
  if (spec_.events.topdown_level == 0 && !for_topdown_.empty()) {
    std::ranges::copy_if(rows, std::back_inserter(asked_for),
                         [](const Row& row) { return !row.for_topdown || row.multiplexed(); });
  }
  result.diagnostics = diagnose_rows(asked_for.empty() ? rows : asked_for);
  add_unique(result.diagnostics, plan_.diagnostics);
  diagnose_offsets(command, result.diagnostics);
  add_unique(result.diagnostics, command.diagnostics);
  if (events::active_probe_points != nullptr)
    add_unique(result.diagnostics, events::active_probe_points->diagnose());
  add_unique(result.diagnostics, metrics::diagnose_metrics(result.table));
  add_unique(result.diagnostics, diagnose_marker_cost(result.table));
  result.region_slices = command.region_slices;
  if (!spec_.rows.scale &&
      std::ranges::any_of(rows, [](const Row& row) { return row.multiplexed(); })) {
    result.diagnostics.push_back(kUnscaled());
  }
  return result;
}

MachineInfo describe_machine(const Roots& roots) {
  utsname system{};
  uname(&system);
  const auto online = read_file(roots.sysfs + "/devices/system/cpu/online");
  const auto cpus = online ? CpuSet::parse(*online) : std::nullopt;
  return {system.release, kernel::cpu_model(roots),
          cpus ? cpus->size() : static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN)),
          own_job_place()};
}

}  // namespace forge_stat::session
