#include "cli/stat_options.hpp"

#include <unistd.h>

#include <algorithm>

namespace forge_stat::impl {
namespace {

void forbid(bool contradiction, const char* message) {
  if (contradiction) throw Error(message);
}

bool attaches(const StatOptions& options) {
  return !options.target.pids.empty() || !options.target.tids.empty();
}

// As in perf, naming tasks overrides -a and -C, and naming nothing at all means -a.
bool counts_cpus(const StatOptions& options) {
  return !attaches(options) && (options.target.all_cpus || !options.target.cpus.empty() ||
                                options.events.names_cgroups() || options.command.empty());
}

void check_command(std::span<const std::string> words, std::span<const std::string> command) {
  if (command.empty() || (command.front() != "record" && command.front() != "report")) return;
  if (words.size() > command.size() && words[words.size() - command.size() - 1] == "--") return;
  throw Error("perf's `stat " + command.front() +
              "` is not supported: save counts with --export-json. To run a program of that name, "
              "put -- before it");
}

void check_events(const EventOptions& events) {
  const auto& arguments = events.arguments;
  forbid(events.resolve.all_user && events.resolve.all_kernel,
         "--all-user and --all-kernel exclude each other");
  forbid(events.none && (!arguments.empty() || events.detail > 0),
         "--null counts no events, so it excludes -e, -M and -d");
  forbid(events.each_cgroup && std::any_of(arguments.begin(), arguments.end(),
                                           [](const EventArgument& argument) {
                                             return argument.kind == EventArgument::Kind::cgroups;
                                           }),
         "-G and --for-each-cgroup exclude each other");
}

void check_target(const StatOptions& options) {
  const Aggregation aggregation = options.sheet.aggregation;
  forbid(!options.target.pids.empty() && !options.target.tids.empty(),
         "-p and -t exclude each other");
  forbid(
      options.events.names_cgroups() && (attaches(options) || aggregation == Aggregation::thread),
      "cgroups are counted on CPUs, so they exclude -p, -t and --per-thread");
  if (aggregation == Aggregation::thread) {
    forbid(!attaches(options) && (!counts_cpus(options) || !options.target.cpus.empty()),
           "--per-thread needs -p, -t or -a");
  } else {
    forbid(aggregation != Aggregation::all && !counts_cpus(options),
           "-A and --per-* divide the counts by CPU, so they need -a or -C");
  }
}

void check_windows(const StatOptions& options) {
  const WindowOptions& window = options.window;
  forbid(window.interval_count > 0 && window.interval == 0, "--interval-count needs -I");
  forbid(window.start_disabled && !window.control,
         "-D -1 needs --control: nothing else could start the counting");
}

void check_repeats(const StatOptions& options) {
  const RepeatOptions& repeat = options.repeat;
  forbid(repeat.runs != 1 && options.command.empty(), "-r needs a command to repeat");
  forbid(repeat.warmups > 0 && options.command.empty(), "--warmup needs a command to repeat");
  forbid(repeat.in_passes && options.command.empty(), "--no-multiplex needs a command to repeat");
  forbid(repeat.in_passes && (options.window.interval > 0 || options.trace.samples()),
         "--no-multiplex joins the totals of several runs, so it excludes -I and tracing, which "
         "follow one");
  forbid(options.output.run_table && repeat.runs == 1, "--table needs -r");
}

void check_output(const OutputOptions& output) {
  forbid(output.separator && output.json, "-x and -j exclude each other");
  forbid(output.file && output.log_fd, "-o and --log-fd exclude each other");
}

// --export-json may replace the baseline, which has been read by then.
void check_files(const StatOptions& options) {
  const OutputOptions& output = options.output;
  for (const FileUse& document : {FileUse{"--export-json", output.export_json},
                                  FileUse{"--baseline", options.verdicts.baseline}}) {
    require_distinct({{"-o", output.file != "-" ? output.file : std::nullopt},
                      document,
                      {"--export-markdown", options.verdicts.export_markdown},
                      {"--record", options.trace.capture.record},
                      {"--timeline", options.trace.reports.timeline}});
  }
}

void check_baseline(const StatOptions& options) {
  const VerdictOptions& verdicts = options.verdicts;
  forbid(verdicts.baseline && options.events.none,
         "--null counts nothing to compare with --baseline: use -e duration_time");
  if (verdicts.baseline) return;
  forbid(!verdicts.gates.empty(), "--fail-if needs --baseline, or the subcommand compare");
  forbid(verdicts.margin.has_value(), "--margin needs --baseline, or the subcommand compare");
  forbid(verdicts.export_markdown.has_value(),
         "--export-markdown needs --baseline, or the subcommand compare");
}

void check_trace(const TraceOptions& trace) {
  const std::optional<std::string>& record = trace.capture.record;
  forbid(!trace.reports.summary.fields.empty() && !trace.has_summary(),
         "--trace-by needs events to sample: name them with --trace");
  forbid(record && !trace.samples(), "--record needs events to sample: name them with --trace");
  forbid(trace.capture.ring_pages != 0 && !trace.samples(),
         "-m needs events to sample: name them with --trace");
  forbid(trace.cap_given && !record,
         "--max-trace-size limits the file of --record, so it needs that");
  trace.reports.check();
}

}  // namespace

bool EventOptions::names_cgroups() const {
  return each_cgroup || std::any_of(arguments.begin(), arguments.end(), [](const auto& argument) {
           return argument.kind == EventArgument::Kind::cgroups;
         });
}

StatOptions parse_stat_options(std::span<const std::string> words) {
  forbid(words.empty(), "nothing to count: give a command, or see --help");
  StatOptions options;
  const auto command = parse_flags(words, stat_flags(options));
  options.command.assign(command.begin(), command.end());
  if (options.help || options.version) return options;
  check_command(words, command);
  // A plan is asked for with the command left out more often than for all CPUs.
  if (options.explain && command.empty()) options.command = {"true"};

  RowOptions& sheet = options.sheet;
  if (!sheet.merge_pmus && sheet.aggregation == Aggregation::all && counts_cpus(options)) {
    sheet.aggregation = Aggregation::cpu;
  }
  if (sheet.aggregation == Aggregation::cpu) sheet.merge_pmus = false;
  check_options(options);
  check_baseline(options);
  return options;
}

void check_options(const StatOptions& options) {
  check_events(options.events);
  check_target(options);
  check_windows(options);
  check_repeats(options);
  check_output(options.output);
  check_trace(options.trace);
  check_files(options);
}

Target choose_target(const StatOptions& options, const Roots& roots) {
  const bool per_thread = options.sheet.aggregation == Aggregation::thread;
  // Nothing says which thread started another, so threads are counted without their offspring.
  Target target{.inherit = !options.target.no_inherit && !per_thread && options.target.tids.empty(),
                .per_spot = options.sheet.aggregation != Aggregation::all,
                .whole_run = options.window.starts_at_once() && !options.window.control};
  if (!options.target.tids.empty()) {
    target.kind = Target::Kind::threads;
    target.ids = options.target.tids;
  } else if (!options.target.pids.empty()) {
    target.kind = Target::Kind::processes;
    target.ids = options.target.pids;
  } else if (per_thread) {
    target.kind = Target::Kind::processes;
    target.skip_inaccessible = true;
    Procfs(roots.procfs).list_processes(target.ids);
    std::erase(target.ids, getpid());
  } else if (counts_cpus(options)) {
    target.kind = Target::Kind::cpus;
    target.cpus = options.target.cpus;
  }
  validate(target, roots);
  return target;
}

}  // namespace forge_stat::impl
