#include "cli/compare_options.hpp"

#include <algorithm>
#include <climits>

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "compare/rounds.hpp"
#include "result/codes.hpp"

namespace forge_stat::cli {
namespace {

constexpr std::uint64_t kDefaultBudget = 5 * kSecond;
constexpr const char* kDefaultEvents =
    "duration_time,user_time,system_time,max_rss,{cycles,instructions}";

constexpr std::string_view kCompareUsage =
    R"(Usage: forge-stat compare [options] 'COMMAND' 'COMMAND'...

Runs the commands in turn, and says how each differs from the first. A command is one argument,
which is split into words as a shell would split it.

  forge-stat compare -e '<user_time,cycles,instructions>' './old input' './new input'

The default events are {}.
)";

// Those of stat's flags that mean the same here.
std::vector<Flag> borrow(const std::vector<FlagSection>& sections, std::string_view names) {
  std::vector<Flag> flags;
  for (const std::string_view name : words(names)) {
    for (const FlagSection& section : sections) {
      std::copy_if(section.flags.begin(), section.flags.end(), std::back_inserter(flags),
                   [&](const Flag& flag) { return flag.name == name; });
    }
  }
  return flags;
}

// What the flags say, before it is checked.
struct CompareFlags {
  StatOptions stat;
  std::optional<std::uint64_t> budget_ns;
  std::optional<std::string> shell;
  bool show_output = false;
  bool runs_given = false;
};

std::vector<FlagSection> compare_flags(CompareFlags& options) {
  const std::vector<FlagSection> stat = stat_flags(options.stat);
  const auto section = [&](std::string_view title, std::vector<Flag> own, std::string_view names) {
    for (Flag& flag : borrow(stat, names)) own.push_back(std::move(flag));
    for (Flag& flag : own) flag.from_perf = false;
    return FlagSection{title, std::move(own)};
  };
  const auto set_runs = [&](const FlagUse& use) {
    options.stat.spec.repeat.runs = use.number(0, INT_MAX);
    options.runs_given = true;
  };
  const auto refuse_baseline = [](const FlagUse&) {
    throw Error("compare takes no --baseline: its first command is the baseline");
  };
  return {
      section("Events", {},
              "event filter pfm-events detailed all-user all-kernel cputype all-cpus cpu "
              "no-inherit no-multiplex"),
      section("Metrics", {},
              "metrics topdown td-level metric-no-group metric-no-merge metric-no-threshold"),
      section(
          "Runs",
          {{"repeat", 'r', "N", "run each command N times; 0 runs until interrupted", set_runs},
           {"time-budget", 0, "SEC", "without -r, as many runs as fit in this time (5)",
            [&](const FlagUse& use) { options.budget_ns = use.duration_ns(1e9, "seconds"); }},
           {"shell", 0, "[PROGRAM]", "run the commands with /bin/sh, or this shell",
            [&](const FlagUse& use) { options.shell = use.value.empty() ? "/bin/sh" : use.value; }},
           {"show-output", 0, "", "do not hide what the commands print", set(options.show_output)}},
          "warmup pre post sync"),
      section("Verdicts", {{"baseline", 0, "FILE", "", refuse_baseline}}, "margin fail-if"),
      section("Output",
              {{"output", 'o', "FILE", "print to FILE rather than stdout",
                set(options.stat.output.file)},
               {"quiet", 0, "", "print nothing but errors", set(options.stat.output.quiet)}},
              "export-json export-markdown"),
      section("General", {}, "explain strict help")};
}

CommandLine compare_command_line(CompareFlags& flags) {
  return {fmt::format(kCompareUsage, kDefaultEvents), compare_flags(flags)};
}

void add_command(const std::string& text, const std::optional<std::string>& shell,
                 session::ComparisonSpec& spec) {
  ShellWords split = shell ? ShellWords{{*shell, "-c", text}} : split_like_shell(text);
  if (split.words.empty() || trim(text).empty()) {
    throw Error(fmt::format("command {} is empty", spec.commands.size() + 1));
  }
  if (split.ignored != 0) {
    spec.warnings.push_back(kShellSyntaxIgnored(
        {text}, split.ignored == '\n' ? "newline" : std::string(1, split.ignored)));
  }
  spec.commands.push_back({text, std::move(split.words)});
}

// Other tools take `--shell bash`, which here would make bash one of the commands.
void refuse_stray_shell(std::span<const std::string> words, std::span<const std::string> commands) {
  const auto flag = std::ranges::find(words, "--shell");
  if (commands.size() < 3 || flag == words.end() || flag + 1 == words.end()) return;
  const std::string& next = flag[1];
  const std::string name = next.substr(next.rfind('/') + 1);
  for (const char* shell : {"sh", "ash", "bash", "dash", "fish", "ksh", "zsh"}) {
    if (name != shell) continue;
    throw Error("--shell takes its value after =, as in --shell=" + printable(next));
  }
}

}  // namespace

CompareOptions parse_compare_options(std::span<const std::string> words) {
  CompareFlags flags;
  const std::vector<std::string> texts = compare_command_line(flags).parse(words);
  CompareOptions options;
  options.help = flags.stat.help;
  if (options.help) return options;

  session::forbid(texts.size() < 2,
                  "compare takes two or more commands, each in quotes: see compare --help");
  refuse_stray_shell(words, texts);
  for (const std::string& text : texts) add_command(text, flags.shell, options.spec);
  session::forbid(flags.runs_given && flags.budget_ns, "-r and --time-budget exclude each other");

  session::Spec& common = flags.stat.spec;
  if (!flags.runs_given) {
    common.repeat.runs = compare::kFewestRounds;
    options.spec.budget_ns = flags.budget_ns.value_or(kDefaultBudget);
  }
  common.command = options.spec.commands.front().words;
  common.derived_columns = session::DerivedColumns::none;
  if (common.events.arguments.empty()) {
    // Beside a tree, the default hardware events would only compete for its counters.
    const bool has_tree = common.events.topdown_level > 0;
    common.events.arguments.push_back({.text = has_tree ? "duration_time" : kDefaultEvents});
  }
  finish_options(flags.stat);

  options.spec.common = std::move(common);
  options.spec.show_output = flags.show_output;
  options.output = flags.stat.output;
  return options;
}

std::string compare_help() {
  CompareFlags unused;
  return compare_command_line(unused).help();
}

}  // namespace forge_stat::cli
