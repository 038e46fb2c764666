#include "cli/compare_options.hpp"

#include <algorithm>
#include <climits>

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/compare_templates.hpp"
#include "cli/rank_files.hpp"
#include "cli/subcommands.hpp"
#include "compare/rounds.hpp"
#include "report/flamegraph/flame_graph_file.hpp"
#include "session/comparison_session.hpp"

namespace forge_stat::cli {
namespace {

using Output = session::ComparisonSpec::Output;

constexpr std::uint64_t kDefaultBudget = 5 * kSecond;
constexpr const char* kDefaultEvents =
    "duration_time,user_time,system_time,max_rss,{cycles,instructions}";

// Each name and each region has these without privilege.
constexpr const char* kDefaultEventsInParts =
    "task-clock,page-faults,duration_time,{cycles,instructions}";

constexpr std::string_view kCompareUsage =
    R"(Usage: forge-stat compare [options] 'COMMAND' 'COMMAND'...

Runs the commands in turn, and says how each differs from the first, or from its namesake in the
file of --baseline. A command is one argument, which is split into words as a shell would split it.

  forge-stat compare -e '<user_time,cycles,instructions>' './old input' './new input'
  forge-stat compare -P level=1..9 --name 'zstd-{{level}}' 'zstd -{{level}} -c in'

The default events are {}.
)";

// What the flags say, before it is checked.
struct CompareFlags {
  StatOptions stat;
  std::optional<std::uint64_t> budget_ns;
  CommandTemplates commands;
  bool show_output = false;
  bool runs_given = false;
};

std::vector<FlagSection> compare_flags(CompareFlags& options) {
  const std::vector<FlagSection> stat = stat_flags(options.stat);
  const auto section = [&](std::string_view title, std::vector<Flag> own, std::string_view names) {
    return section_borrowing(title, std::move(own), stat, names);
  };
  const auto set_runs = [&](const FlagUse& use) {
    options.stat.spec.repeat.runs = use.number(0, INT_MAX);
    options.runs_given = true;
  };
  CommandTemplates& commands = options.commands;
  const auto set_output = [&](const FlagUse& use) {
    if (use.value != "null" && use.value != "pipe" && use.value != "inherit")
      throw use.invalid("null, pipe or inherit");
    commands.output = use.value == "null"   ? Output::null
                      : use.value == "pipe" ? Output::pipe
                                            : Output::inherit;
  };
  return {
      section("Events", {},
              "event filter pfm-events detailed all-user all-kernel cputype all-cpus cpu "
              "no-inherit no-multiplex"),
      section("Metrics", {},
              "metrics topdown td-level metric-no-group metric-no-merge metric-no-threshold"),
      section("Where", {report::flame_graph_flag(options.stat.output.difference_graph)},
              "profile call-graph debug-dir debuginfod per-comm regions"),
      section(
          "Commands",
          {{"parameter", 'P', "NAME=VALUES", "run for each of 1..9 or a,b,c in place of {NAME}",
            [&](const FlagUse& use) {
              commands.sweeps.push_back(compare::Sweep::parse(use.value));
            }},
           {"name", 0, "TEMPLATE", "name a command: the first --name is for the first",
            [&](const FlagUse& use) { commands.names.emplace_back(use.value); }},
           {"shell", 0, "[PROGRAM]", "run the commands with /bin/sh, or this shell",
            [&](const FlagUse& use) {
              commands.shell = use.value.empty() ? "/bin/sh" : use.value;
            }},
           {"command-input", 0, "FILE", "what each run reads, in place of /dev/null",
            set(commands.input)},
           {"command-output", 0, "WHERE", "where it writes: null (the default), pipe or inherit",
            set_output},
           {"show-output", 0, "", "do not hide what the commands print", set(options.show_output)}},
          ""),
      section("Runs",
              {{"repeat", 'r', "N", "run each command N times; 0 runs until interrupted", set_runs},
               {"time-budget", 0, "SEC", "without -r, as many runs as fit in this time (5)",
                [&](const FlagUse& use) { options.budget_ns = use.duration_ns(1e9, "seconds"); }}},
              "warmup pre post sync"),
      section("Verdicts",
              {{"baseline", 0, "FILE", "compare each command with its namesake in this file",
                set(options.stat.spec.comparison.baseline)},
               {"skip-unmatched", 0, "", "let gates leave out new and vanished benchmarks",
                set(options.stat.spec.comparison.skip_unmatched)}},
              "margin fail-if changed-only"),
      section("Output",
              {{"output", 'o', "FILE", "print to FILE rather than stdout",
                set(options.stat.output.file)},
               {"quiet", 0, "", "print nothing but errors", set(options.stat.output.quiet)}},
              "export-json export-markdown export-html"),
      section("General", {}, "explain strict help")};
}

CommandLine compare_command_line(CompareFlags& flags) {
  return {fmt::format(kCompareUsage, kDefaultEvents), compare_flags(flags), "", false,
          "event profile regions parameter shell repeat warmup baseline fail-if export-json"};
}

// Other tools take `--shell bash`, which here would make bash one of the commands.
void refuse_stray_shell(std::span<const std::string> words, std::span<const std::string> commands) {
  const auto flag = std::ranges::find(words, "--shell");
  if (commands.size() < 3 || flag == words.end() || flag + 1 == words.end()) return;
  const std::string& next = flag[1];
  const std::string_view name = file_name_of(next);
  for (const char* shell : {"sh", "ash", "bash", "dash", "fish", "ksh", "zsh"}) {
    if (name != shell) continue;
    throw Error("--shell takes its value after =, as in --shell=" + printable(next));
  }
}

void check_suite(std::span<const session::ComparisonSpec::Command> commands,
                 const StatOptions& stat) {
  const compare::ComparisonOptions& comparison = stat.spec.comparison;
  session::forbid(comparison.skip_unmatched && !comparison.baseline,
                  "--skip-unmatched needs --baseline");
  const auto is_wanted = [&](const auto& request) { return request->wanted(stat.spec); };
  const bool profiles = std::ranges::any_of(stat.spec.instruments, is_wanted);
  session::forbid(stat.output.difference_graph && !profiles, "--flamegraph needs --profile");
  session::forbid(comparison.baseline && profiles,
                  "--profile compares commands that run side by side, so it excludes --baseline");
  session::forbid(commands.size() == 1 && !comparison.baseline && comparison.has_gate_on_change(),
                  "--fail-if needs a second command or --baseline for a limit on a change");
  for (const session::ComparisonSpec::Command& command : commands) {
    if (!command.setting.input) break;
    for (const auto& [flag, written] : written_files(stat)) {
      if (written && same_file(*written, *command.setting.input))
        throw Error(fmt::format("writing {} would destroy the commands' input", quote(*written)));
    }
  }
}

}  // namespace

CompareOptions parse_compare_options(std::span<const std::string> words) {
  CompareFlags flags;
  const std::vector<std::string> texts = compare_command_line(flags).parse(words);
  CompareOptions options;
  options.help = flags.stat.help;
  if (options.help != Help::none) return options;

  session::Spec& common = flags.stat.spec;
  const compare::ComparisonOptions& comparison = common.comparison;
  CommandTemplates& commands = flags.commands;
  // One command is a suite too, if anything says that it is meant as one.
  const bool is_suite = comparison.wanted() || !commands.sweeps.empty() || !commands.names.empty();
  session::forbid(texts.size() < (is_suite ? 1U : 2U),
                  "compare takes two or more commands, each in quotes: see compare --help");
  refuse_stray_shell(words, texts);
  session::forbid(flags.show_output && commands.output.value_or(Output::inherit) != Output::inherit,
                  "--show-output is --command-output inherit, so it excludes null and pipe");
  if (flags.show_output) commands.output = Output::inherit;
  add_commands(texts, commands, common.repeat, options.spec);
  check_suite(options.spec.commands, flags.stat);
  if (auto warning = session::diagnose_ignored_input(options.spec))
    options.spec.warnings.push_back(std::move(*warning));
  session::forbid(flags.runs_given && flags.budget_ns, "-r and --time-budget exclude each other");

  if (!flags.runs_given) {
    common.repeat.runs = compare::kFewestRounds;
    options.spec.budget_ns = flags.budget_ns.value_or(kDefaultBudget);
  }
  common.command = options.spec.commands.front().words;
  common.derived_columns = session::DerivedColumns::none;
  if (common.events.arguments.empty()) {
    // Beside a tree, the default hardware events would only compete for its counters.
    const bool has_tree = common.events.topdown_level > 0;
    const bool in_parts = common.rows.aggregation == Aggregation::comm || common.regions.wanted;
    const char* usual = in_parts ? kDefaultEventsInParts : kDefaultEvents;
    common.events.arguments.push_back({.text = has_tree ? "duration_time" : usual});
  }
  finish_options(flags.stat);
  if (!flags.stat.output.quiet) warn_of_shared_files(flags.stat);

  options.spec.common = std::move(common);
  options.output = flags.stat.output;
  return options;
}

std::vector<std::string> compare_spellings() {
  CompareFlags unused;
  return spellings_of(compare_flags(unused));
}

std::string compare_help(Help extent) {
  CompareFlags unused;
  return compare_command_line(unused).help(extent);
}

}  // namespace forge_stat::cli
