#include "cli/stat_command.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "analysis/derived.hpp"
#include "analysis/repeats.hpp"
#include "base/atomic_file.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/event_selection.hpp"
#include "cli/exit_status.hpp"
#include "cli/run.hpp"
#include "count/blind_spots.hpp"
#include "count/explain.hpp"
#include "count/trial.hpp"
#include "kernel/topology.hpp"
#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::string_view kStatUsage = R"(Usage: forge-stat [stat] [options] [--] command...
       forge-stat analyze [options] FILE
       forge-stat list [pattern...]
       forge-stat check [pattern...]

Counts events while a command runs, like perf stat. Tool events (user_time, system_time,
duration_time, max_rss) may stand anywhere in a group:

  forge-stat -e '<user_time,cycles,instructions>' -- gzip -k file
)";

constexpr std::string_view kEpilogue = R"(
The exit status is the command's own: 128+N if signal N ended it, 126 if it is not executable and
127 if it was not found. 125 is a failure of forge-stat itself. See forge-stat(1) for more.
)";

std::string id_list(std::span<const pid_t> ids) {
  std::vector<std::string> numbers;
  for (const pid_t id : ids) numbers.push_back(fmt::format("{}", id));
  return quote(join(numbers, ","));
}

std::string subject_of(const StatOptions& options, const Target& target) {
  if (target.kind == Target::Kind::command) return quote(join(options.command, " "));
  if (target.kind == Target::Kind::threads) return "thread id " + id_list(target.ids);
  if (!options.target.pids.empty()) return "process id " + id_list(target.ids);
  return options.target.cpus.empty() ? "'system wide'" : "'CPU(s) " + target.cpus.to_string() + "'";
}

MachineInfo describe_machine(const Roots& roots) {
  utsname system{};
  uname(&system);
  const auto cpus = CpuSet::read(roots.sysfs + "/devices/system/cpu/online");
  return {system.release, cpu_model(roots),
          cpus ? cpus->size() : static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN))};
}

// One invocation, from the plan to the exit status.
class Stat {
 public:
  Stat(const StatOptions& options, const Machine& machine)
      : options_(options),
        machine_(machine),
        target_(choose_target(options, machine.roots)),
        plan_(plan(select_events(options.events, target_, machine.roots))) {
    result_.command = options.command;
    result_.subject = subject_of(options, target_);
    if (!target_.counts_cpus() && !target_.lenient &&
        (options.target.all_cpus || !options.target.cpus.empty())) {
      result_.notes.push_back({"-p and -t override -a and -C"});
    }
    if (options.trace.samples()) trace_.emplace(machine, options, target_, plan_);
  }

  int explain_plan() {
    print_to_stdout(explanation());
    if (options_.strict) reject_known_flaws();
    return 0;
  }

  int run() {
    if (!options_.repeat.pre) find_program();
    if (options_.strict) reject_known_flaws();
    if (options_.window.control) control_.emplace(*options_.window.control);
    std::optional<AtomicFile> exported;
    if (options_.output.export_json) exported.emplace(*options_.output.export_json);
    if (trace_) trace_->capture().open(target_, options_.trace.capture);
    Output output(options_);
    process_.hold_signals();
    if (options_.output.verbose) output.aside(explanation());

    repeat(output);
    if (repeats_.elapsed_ns().empty()) {
      if (failure_) throw Error(*failure_);
      return result_.exit_status;
    }
    conclude();
    print(output);
    if (options_.trace.reports.timeline) write_timeline(output);
    if (failure_ || output.failed()) result_.exit_status = kOwnFailure;
    if (exported) exported->write(export_json(result_, describe_machine(machine_.roots)));
    output.close();
    if (failure_) throw Error(*failure_);
    return result_.exit_status;
  }

 private:
  Plan plan(EventSelection selection) {
    metrics_ = std::move(selection.metrics);
    Plan made = make_plan(machine_, std::move(selection.groups), target_, selection.core_types);
    if ((options_.strict || options_.explain) && will_multiplex(machine_.kernel, made)) {
      made.notes.push_back(
          {"the groups need more counters than the PMU has, so they would be "
           "multiplexed or not counted",
           true});
    }
    return made;
  }

  [[nodiscard]] std::string explanation() const {
    return explain(plan_) + (trace_ ? explain(trace_->plan()) : "");
  }

  void find_program() {
    if (!options_.command.empty()) program_ = Executable::find(options_.command);
  }

  void reject_known_flaws() {
    std::vector<Note> notes = plan_.notes_on_events();
    add_notes(notes, plan_.notes);
    if (trace_) add_notes(notes, trace_->notes_so_far());
    if (target_.kind == Target::Kind::command && program_ && program_->stops_counting &&
        !plan_.groups.empty()) {
      notes.push_back({fmt::format("nothing would be counted: {}", kCutShort), true});
    }
    if (const auto failure = strict_failure(notes)) throw Error(*failure);
  }

  void repeat(Output& output) {
    const auto on_interval = [&](Table& table, std::uint64_t time_ns) {
      compute_metrics(table);
      output.interval(table, time_ns);
    };
    const RunContext context{machine_, options_, plan_,  target_,     program_,
                             process_, control_, output, on_interval, trace_ ? &*trace_ : nullptr};
    const RepeatOptions& repeat = options_.repeat;
    for (std::uint64_t done = 0; repeat.runs == 0 || done < repeat.runs; ++done) {
      if (!passes_hook("--pre", repeat.pre)) return;
      if (repeat.pre) find_program();  // The hook may have built it.
      if (repeat.sync) sync();
      if (const auto interruption = process_.take_interruption()) {
        result_.exit_status = kBySignal + interruption->signal;
        return;
      }
      const RunOutcome outcome = run_once(context);
      record(outcome);
      if (!passes_hook("--post", repeat.post)) return;
      if (outcome.status != 0 || outcome.interrupted_by != 0 || output.failed()) return;
    }
  }

  bool passes_hook(std::string_view flag, const std::optional<std::string>& command) {
    if (!command) return true;
    const RunOutcome outcome = run_hook(*command, process_);
    if (outcome.interrupted_by != 0) {
      result_.exit_status = kBySignal + outcome.interrupted_by;
    } else if (outcome.status != 0) {
      failure_ = fmt::format("{} {} failed with status {}", flag, quote(*command), outcome.status);
    }
    return outcome.interrupted_by == 0 && outcome.status == 0;
  }

  void record(const RunOutcome& outcome) {
    result_.exit_status = outcome.status;
    const std::size_t earlier = repeats_.elapsed_ns().size();
    // A run that broke off did other work than the rest, and would falsify their mean.
    if (earlier > 0 && (outcome.status != 0 || outcome.interrupted_by != 0)) {
      result_.notes.push_back({fmt::format(
          "run {} {} with status {}, and is not in the mean", earlier + 1,
          outcome.interrupted_by != 0 ? "was interrupted" : "failed", outcome.status)});
      return;
    }
    repeats_.add(outcome.table);
    add_notes(result_.notes, outcome.notes);
    result_.command_times = outcome.command_times;
  }

  void compute_metrics(Table& table) const {
    add_metrics(table, metrics_);
    if (!options_.output.metric_only) {
      add_derived_columns(table);
    } else if (metrics_.empty()) {
      add_steady_derived_columns(table);
    }
  }

  void conclude() {
    result_.table = repeats_.mean();
    result_.run_elapsed_ns = repeats_.elapsed_ns();
    compute_metrics(result_.table);
    std::vector<Note> notes = notes_on_rows(result_.table.rows);
    add_notes(notes, plan_.notes);
    add_notes(notes, result_.notes);
    add_notes(notes, notes_on_metrics(result_.table));
    if (!options_.sheet.scale && std::any_of(result_.table.rows.begin(), result_.table.rows.end(),
                                             [](const Row& row) { return row.multiplexed(); })) {
      notes.push_back({"with --no-scale, multiplexed counts cover only the time that they ran"});
    }
    result_.notes = std::move(notes);
    if (trace_) trace_->finish(result_);
    if (trace_ && !failure_) failure_ = trace_->capture().failure();
    if (options_.strict && !failure_) failure_ = strict_failure(result_.notes);
  }

  void print(Output& output) const {
    for (const Row& row : options_.output.verbose ? result_.table.rows : std::span<const Row>()) {
      output.aside(fmt::format("{} raw {}, enabled {} ns, running {} ns", quote(row.name),
                               row.count.raw, row.count.enabled_ns, row.count.running_ns));
    }
    if (options_.window.interval == 0 || options_.output.summary) output.total(result_);
    output.report(trace_reports_text(result_));
    output.notes(result_.notes);
  }

  void write_timeline(Output& output) {
    const std::string title =
        options_.command.empty() ? result_.subject : join(options_.command, " ");
    try {
      const std::vector<Note> notes =
          trace_->reports().write_timeline(title, counts_text(options_, result_), result_.notes);
      output.notes(notes);
      add_notes(result_.notes, notes);
    } catch (const Error& error) {
      failure_ = failure_ ? *failure_ + "\n" + error.what() : error.what();
    }
  }

  const StatOptions& options_;
  const Machine& machine_;
  ProcessState process_;  // First, so that the descriptor limit is raised before any is opened.
  const Target target_;
  std::vector<BoundMetric> metrics_;
  const Plan plan_;
  std::optional<LiveTrace> trace_;
  std::optional<Executable> program_;
  std::optional<ControlChannel> control_;
  Repeats repeats_;
  Result result_;
  std::optional<std::string> failure_;  // Reported after the counts that there are.
};

}  // namespace

int stat_command(std::span<const std::string> words, const Machine& machine) {
  StatOptions options = parse_stat_options(words);
  if (options.help) {
    print_to_stdout(
        fmt::format("{}{}{}", kStatUsage, describe_flags(stat_flags(options)), kEpilogue));
    return 0;
  }
  if (options.version) {
    print_to_stdout("forge-stat " FORGE_STAT_VERSION "\n");
    return 0;
  }
  Stat stat(options, machine);
  return options.explain ? stat.explain_plan() : stat.run();
}

}  // namespace forge_stat::impl
