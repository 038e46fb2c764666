#include "cli/stat_options.hpp"

#include <unistd.h>

#include <utility>

#include "base/file.hpp"
#include "cli/subcommands.hpp"

namespace forge_stat::cli {
namespace {

constexpr std::string_view kStatUsage = R"(Usage: forge-stat [stat] [options] [--] command...
       forge-stat compare [options] 'COMMAND' 'COMMAND'...
       forge-stat analyze [options] FILE
       forge-stat report [options] FILE|DIR...
       forge-stat list [pattern...]
       forge-stat check [pattern...]

Counts events while a command runs, like perf stat. Tool events (user_time, system_time,
duration_time, max_rss) may stand anywhere in a group:

  forge-stat -e '<user_time,cycles,instructions>' -- gzip -k file
)";

// It fits a terminal of 80 by 24.
constexpr std::string_view kCommonTasks = R"(Usage: forge-stat [options] [--] command...

How many?
  forge-stat -e '<user_time,cycles,instructions>' -- ./app   any group of events
  forge-stat -r 10 -- ./app                  the mean of 10 runs
  forge-stat -p PID -I 1000                  a running process, every second
Did it change?
  forge-stat compare './old in' './new in'   each event, with a verdict
  forge-stat --export-json a.json -- ./app   save it, for --baseline or report
What limits it?
  forge-stat --topdown -- ./app              what holds the CPU back
Where?
  forge-stat --per-comm -- make              by process
  forge-stat --profile cycles -- ./app       by function
  forge-stat --regions -- ./app              by the regions that it marks
What did it wait for?
  forge-stat --sched --syscalls -- ./app     for a CPU, and in system calls
  forge-stat --timeline run.html -- ./app    on a timeline
  forge-stat analyze --sched perf.data       the same from a recording

`forge-stat list` names the events, and `forge-stat check` tests this machine.
`forge-stat --help` lists every option, and `man forge-stat` explains them.
)";

constexpr std::string_view kEpilogue = R"(
The exit status is the command's own: 128+N if signal N ended it, 126 if it is not executable and
127 if it was not found. 125 is a failure of forge-stat itself, and 1 one of --fail-if. See
forge-stat(1) for more.
)";

CommandLine stat_command_line(StatOptions& options) {
  return {std::string(kStatUsage), stat_flags(options), kEpilogue, true};
}

void refuse_perf_subcommands(std::span<const std::string> words,
                             std::span<const std::string> command) {
  if (command.empty() || (command.front() != "record" && command.front() != "report")) return;
  if (words.size() > command.size() && words[words.size() - command.size() - 1] == "--") return;
  throw Error("perf's `stat " + command.front() +
              "` is not supported: save counts with --export-json, and print them or perf's file "
              "with `forge-stat report`. To run a program of that name, put -- before it");
}

// --export-json may replace the baseline, which has been read by then.
void check_files(const StatOptions& options) {
  std::vector<FileUse> files = written_files(options);
  require_distinct(files);
  files[1] = {"--baseline", options.spec.comparison.baseline};
  require_distinct(files);
}

void check_baseline(const StatOptions& options) {
  const compare::ComparisonOptions& comparison = options.spec.comparison;
  session::forbid(comparison.baseline && options.spec.events.none,
                  "--null counts nothing to compare with --baseline: use -e duration_time");
  const std::optional<std::string>& folder = options.output.export_dir;
  session::forbid(comparison.baseline && folder && same_file(*comparison.baseline, *folder),
                  "--export-dir would replace the baseline: choose another folder");
  if (comparison.baseline) return;
  session::forbid(comparison.has_gate_on_change(),
                  "--fail-if needs --baseline, or the subcommand compare");
  session::forbid(comparison.changed_only,
                  "--changed-only needs --baseline, or the subcommand compare");
  session::forbid(comparison.margin.has_value(),
                  "--margin needs --baseline, or the subcommand compare");
  session::forbid(options.output.export_markdown && !comparison.wanted(),
                  "--export-markdown needs --baseline, or the subcommand compare");
  session::forbid(options.output.export_html.has_value(),
                  "--export-html needs --baseline, or the subcommand compare");
}

}  // namespace

StatOptions parse_stat_options(std::span<const std::string> words) {
  session::forbid(words.empty(), "nothing to count: give a command, or see --help");
  StatOptions options;
  session::Spec& spec = options.spec;
  spec.command = stat_command_line(options).parse(words);
  if (options.help != Help::none || options.version) return options;
  if (options.import_tables) {
    session::forbid(!spec.command.empty() || words.size() > 2,
                    "--import-tables stands alone: count in another run");
    return options;
  }

  refuse_perf_subcommands(words, spec.command);
  // A plan is asked for with the command left out more often than for all CPUs.
  if (spec.explain && spec.command.empty()) spec.command = {"true"};
  count::RowOptions& rows = spec.rows;
  if (!rows.merge_pmus && rows.aggregation == Aggregation::all && spec.counts_cpus())
    rows.aggregation = Aggregation::cpu;
  if (rows.aggregation == Aggregation::cpu) rows.merge_pmus = false;
  if (options.output.metric_only) spec.derived_columns = session::DerivedColumns::for_metric_only;
  finish_options(options);
  check_baseline(options);
  return options;
}

std::vector<FileUse> written_files(const StatOptions& options) {
  const OutputOptions& output = options.output;
  std::vector<FileUse> files{{"-o", output.file != "-" ? output.file : std::nullopt},
                             {"--export-json", output.export_json},
                             {"--export-markdown", output.export_markdown},
                             {"--export-html", output.export_html},
                             {"--export-series", output.export_series},
                             {"--flamegraph", output.difference_graph}};
  for (const auto& instrument : options.spec.instruments) {
    for (FileUse& file : instrument->files()) files.push_back(std::move(file));
  }
  return files;
}

std::optional<std::string> text_destination(const OutputOptions& output) {
  if (output.file && output.file != "-") return output.file;
  if (output.quiet) return std::nullopt;
  const auto is_stdout = [](const auto& path) {
    return path && standard_stream_named(*path) == STDOUT_FILENO;
  };
  const bool taken = is_stdout(output.export_json) || is_stdout(output.export_markdown) ||
                     is_stdout(output.export_html);
  return taken ? "/dev/stderr" : "-";
}

std::vector<std::string> stat_spellings() {
  StatOptions unused;
  return spellings_of(stat_flags(unused));
}

std::string stat_help(Help extent) {
  if (extent == Help::brief) return std::string(kCommonTasks);
  StatOptions unused;
  return stat_command_line(unused).help(extent);
}

void finish_options(StatOptions& options) {
  const OutputOptions& output = options.output;
  options.spec.describes_machine = output.export_json || output.export_dir;
  compare::ComparisonOptions& comparison = options.spec.comparison;
  comparison.replaces_baseline = comparison.baseline && output.export_json &&
                                 same_file(*comparison.baseline, *output.export_json);
  // The other flags for rows then divide the regions, and not the whole run.
  if (options.spec.regions.wanted)
    options.spec.regions.by = std::exchange(options.spec.rows.aggregation, Aggregation::region);
  options.spec.check();
  session::forbid(output.export_series && options.spec.window.interval == 0,
                  "--export-series needs -I");
  session::forbid(output.run_table && options.spec.repeat.runs == 1, "--table needs -r");
  session::forbid(output.separator && output.json, "-x and -j exclude each other");
  session::forbid(output.file && output.log_fd, "-o and --log-fd exclude each other");
  check_files(options);
}

}  // namespace forge_stat::cli
