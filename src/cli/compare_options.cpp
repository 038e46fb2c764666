#include "cli/compare_options.hpp"

#include <algorithm>
#include <climits>

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "compare/rounds.hpp"

namespace forge_stat::impl {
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

std::vector<FlagSection> compare_flags(CompareOptions& options, bool& runs_given) {
  const std::vector<FlagSection> stat = stat_flags(options.stat);
  const auto section = [&](std::string_view title, std::vector<Flag> own, std::string_view names) {
    for (Flag& flag : borrow(stat, names)) own.push_back(std::move(flag));
    for (Flag& flag : own) flag.from_perf = false;
    return FlagSection{title, std::move(own)};
  };
  const auto set_runs = [&](const FlagUse& use) {
    options.stat.repeat.runs = use.number(0, INT_MAX);
    runs_given = true;
  };
  const auto refuse_baseline = [](const FlagUse&) {
    throw Error("compare takes no --baseline: its first command is the baseline");
  };
  return {
      section("Events", {},
              "event filter pfm-events metrics detailed all-user all-kernel cputype all-cpus cpu "
              "no-inherit no-multiplex"),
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

void add_command(const std::string& text, CompareOptions& options) {
  ShellWords split{{options.shell.value_or(""), "-c", text}};
  if (!options.shell) split = split_like_shell(text);
  if (split.words.empty() || trim(text).empty()) {
    throw Error(fmt::format("command {} is empty", options.commands.size() + 1));
  }
  if (split.ignored != 0) {
    options.warnings.push_back(fmt::format(
        "{} runs without a shell, so its {} does nothing special: for a shell, add --shell",
        quote(text), split.ignored == '\n' ? "newline" : std::string(1, split.ignored)));
  }
  options.commands.push_back({text, std::move(split.words)});
}

// Other tools take `--shell bash`, which here would make bash one of the commands.
void refuse_stray_shell(std::span<const std::string> words, std::span<const std::string> commands) {
  const auto flag = std::find(words.begin(), words.end(), "--shell");
  if (commands.size() < 3 || flag == words.end() || flag + 1 == words.end()) return;
  const std::string& next = flag[1];
  const std::string name = next.substr(next.rfind('/') + 1);
  for (const char* shell : {"sh", "ash", "bash", "dash", "fish", "ksh", "zsh"}) {
    if (name != shell) continue;
    throw Error("--shell takes its value after =, as in --shell=" + printable(next));
  }
}

void choose_default_events(EventOptions& events) {
  if (events.arguments.empty()) events.arguments.emplace_back().text = kDefaultEvents;
}

}  // namespace

CompareOptions parse_compare_options(std::span<const std::string> words) {
  CompareOptions options;
  bool runs_given = false;
  const std::vector<std::string> texts =
      parse_flags_anywhere(words, compare_flags(options, runs_given));
  if (options.stat.help) return options;

  if (texts.size() < 2) {
    throw Error("compare takes two or more commands, each in quotes: see compare --help");
  }
  refuse_stray_shell(words, texts);
  for (const std::string& text : texts) add_command(text, options);
  if (runs_given && options.budget_ns) throw Error("-r and --time-budget exclude each other");
  if (!runs_given) {
    options.stat.repeat.runs = kFewestRounds;
    options.budget_ns = options.budget_ns.value_or(kDefaultBudget);
  }
  options.stat.command = options.commands.front().words;
  options.stat.output.derived_columns = false;
  choose_default_events(options.stat.events);
  check_options(options.stat);
  return options;
}

std::string compare_help() {
  CompareOptions options;
  bool runs_given = false;
  return fmt::format(kCompareUsage, kDefaultEvents) +
         describe_flags(compare_flags(options, runs_given));
}

}  // namespace forge_stat::impl
