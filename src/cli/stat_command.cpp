#include "cli/stat_command.hpp"

#include "base/atomic_file.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/judge.hpp"
#include "cli/runner.hpp"
#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::string_view kStatUsage = R"(Usage: forge-stat [stat] [options] [--] command...
       forge-stat compare [options] 'COMMAND' 'COMMAND'...
       forge-stat analyze [options] FILE
       forge-stat list [pattern...]
       forge-stat check [pattern...]

Counts events while a command runs, like perf stat. Tool events (user_time, system_time,
duration_time, max_rss) may stand anywhere in a group:

  forge-stat -e '<user_time,cycles,instructions>' -- gzip -k file
)";

constexpr std::string_view kEpilogue = R"(
The exit status is the command's own: 128+N if signal N ended it, 126 if it is not executable and
127 if it was not found. 125 is a failure of forge-stat itself, and 1 one of --fail-if. See
forge-stat(1) for more.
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

std::string fate(const RunOutcome& run) {
  return fmt::format("{} with status {}", run.interrupted_by != 0 ? "was interrupted" : "failed",
                     run.status);
}

// One invocation, from the plan to the exit status.
class Stat {
 public:
  Stat(const StatOptions& options, const Machine& machine)
      : options_(options),
        machine_(machine),
        runner_(options, machine),
        command_{.words = options.command} {
    const Target& target = runner_.target();
    if (!target.counts_cpus() && !target.skip_inaccessible &&
        (options.target.all_cpus || !options.target.cpus.empty())) {
      command_.diagnostics.push_back(todo("-p and -t override -a and -C"));
    }
    if (options.trace.samples()) trace_.emplace(machine, options, target, runner_.plan());
  }

  int explain_plan() {
    print_to_stdout(explanation());
    if (options_.strict) reject_known_flaws();
    return 0;
  }

  int run() {
    if (options_.verdicts.baseline) judge_.emplace(options_, runner_);
    if (!options_.repeat.pre) command_.find_program();
    if (options_.strict) reject_known_flaws();
    if (options_.window.control) control_.emplace(*options_.window.control);
    std::optional<AtomicFile> exported;
    if (options_.output.export_json) exported.emplace(*options_.output.export_json);
    if (trace_) trace_->capture().open(runner_.target(), options_.trace.capture);
    Output output(options_);
    runner_.process().hold_signals();
    if (options_.output.verbose) output.aside(explanation());

    if (warm_up()) repeat(output);
    if (command_.repeats.elapsed_ns().empty()) {
      if (failure_) throw Error(*failure_);
      return status_;
    }
    conclude();
    print(output);
    if (options_.trace.reports.timeline) write_timeline(output);
    if (!options_.verdicts.gates.empty()) deny_success_if_interrupted();
    result_.exit_status = failure_ ? kOwnFailure : status_;
    const MachineInfo info = judge_ || exported ? describe_machine(machine_.roots) : MachineInfo();
    if (judge_) compare_with_baseline(info, output);
    if (output.failed()) result_.exit_status = kOwnFailure;
    bool written = !exported || is_written([&] { export_to(*exported, info); });
    if (judge_ && !is_written([&] { judge_->export_markdown(result_); })) written = false;
    output.close();
    if (failure_) throw Error(*failure_);
    return written ? result_.exit_status : kOwnFailure;
  }

 private:
  [[nodiscard]] std::string explanation() const {
    return runner_.explanation() + (trace_ ? explain(trace_->plan()) : "");
  }

  void reject_known_flaws() {
    Diagnostics diagnostics = runner_.notes_in_advance(command_);
    if (trace_) add_unique(diagnostics, trace_->diagnostics_so_far());
    if (const auto failure = strict_failure(diagnostics)) throw Error(*failure);
  }

  bool goes_on_after(const Attempt& attempt) {
    status_ = attempt.exit_status();
    failure_ = attempt.hook_failure;
    if (attempt.run) interrupted_by_ = attempt.run->interrupted_by;
    return !attempt.ends_repeats();
  }

  // A command may take the signal well, and exit with 0.
  void deny_success_if_interrupted() {
    if (status_ == 0 && interrupted_by_ != 0) status_ = kBySignal + interrupted_by_;
  }

  bool warm_up() {
    for (std::uint64_t run = 1; run <= options_.repeat.warmups; ++run) {
      const Attempt attempt = runner_.warm_up(command_, control_ ? &*control_ : nullptr);
      if (goes_on_after(attempt)) continue;
      if (!attempt.run || !attempt.run->broke_off()) return false;
      deny_success_if_interrupted();
      tell_user(fmt::format("warm-up run {} {}, so nothing was counted", run, fate(*attempt.run)));
      return false;
    }
    return true;
  }

  void repeat(Output& output) {
    const Attendants attendants{control_ ? &*control_ : nullptr, &output,
                                trace_ ? &*trace_ : nullptr,
                                [&](Table& table, std::uint64_t time_ns) {
                                  runner_.compute_metrics(table);
                                  output.interval(table, time_ns);
                                }};
    const std::uint64_t runs = options_.repeat.runs;
    for (std::uint64_t done = 0; runs == 0 || done < runs; ++done) {
      const Attempt attempt = runner_.run(command_, attendants);
      if (attempt.run) record(*attempt.run);
      if (!goes_on_after(attempt) || output.failed()) return;
    }
  }

  void record(const RunOutcome& run) {
    const std::size_t earlier = command_.repeats.elapsed_ns().size();
    // A run that broke off did other work than the rest, and would falsify their mean.
    if (earlier > 0 && run.broke_off()) {
      command_.diagnostics.push_back(
          todo(fmt::format("run {} {}, and is not in the mean", earlier + 1, fate(run))));
    } else {
      command_.keep(run);
      kept_broken_run_ = run.broke_off();
    }
  }

  void conclude() {
    result_ = runner_.conclude(command_);
    result_.subject = subject_of(options_, runner_.target());
    if (trace_) trace_->finish(result_);
    if (trace_ && !failure_) failure_ = trace_->capture().failure();
    if (options_.strict && !failure_) failure_ = strict_failure(result_.diagnostics);
  }

  void print(Output& output) const {
    for (const Row& row : options_.output.verbose ? result_.table.rows : std::span<const Row>()) {
      output.aside(fmt::format("{} raw {}, enabled {} ns, running {} ns", quote(row.key.label()),
                               row.count.raw, row.count.enabled_ns, row.count.running_ns));
    }
    if (options_.window.interval == 0 || options_.output.summary) output.total(result_);
    output.report(trace_reports_text(result_));
    output.diagnostics(result_.diagnostics);
  }

  void export_to(AtomicFile& file, const MachineInfo& info) const {
    const std::optional<std::string>& baseline = options_.verdicts.baseline;
    const bool sound = status_ == 0 && interrupted_by_ == 0 && result_.exit_status != kOwnFailure;
    if (baseline && !sound && same_file(*baseline, *options_.output.export_json)) {
      return tell_user("the runs did not succeed, so " + quote(*baseline) + " is left as it was");
    }
    file.write(export_json(result_, info));
  }

  void compare_with_baseline(const MachineInfo& info, Output& output) {
    Measurements current{title()};
    if (!kept_broken_run_) current = measurements_of(title(), result_);
    const bool had_notes = !result_.diagnostics.empty();
    const Judgement judgement = judge_->against_baseline(std::move(current), info, result_);
    if (had_notes) output.report("\n");
    output.comparison(*result_.comparison);
    for (const std::string& warning : judgement.warnings) {
      output.aside("forge-stat: warning: " + warning);
    }
    for (const std::string& error : judgement.errors) tell_user(error);
  }

  [[nodiscard]] std::string title() const {
    return options_.command.empty() ? result_.subject : join(options_.command, " ");
  }

  void write_timeline(Output& output) {
    try {
      const Diagnostics diagnostics = trace_->reports().write_timeline(
          title(), counts_text(options_, result_), result_.diagnostics);
      output.diagnostics(diagnostics);
      add_unique(result_.diagnostics, diagnostics);
    } catch (const Error& error) {
      failure_ = failure_ ? *failure_ + "\n" + error.what() : error.what();
    }
  }

  const StatOptions& options_;
  const Machine& machine_;
  Runner runner_;
  Command command_;
  std::optional<LiveTrace> trace_;
  std::optional<ControlChannel> control_;
  std::optional<Judge> judge_;
  Result result_;
  bool kept_broken_run_ = false;  // Its counts are shown, but not compared.
  int status_ = 0;                // Of the last run.
  int interrupted_by_ = 0;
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
