#include "cli/subcommands.hpp"

#include <algorithm>
#include <array>

#include "base/atomic_file.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "check/rules.hpp"
#include "check/survey.hpp"
#include "cli/command_line.hpp"
#include "cli/terminal.hpp"
#include "collect/programs.hpp"
#include "events/glob.hpp"
#include "report/check/check_report.hpp"

namespace forge_stat::cli {
namespace {

constexpr int kRuleBroken = 1;

constexpr std::string_view kCheckUsage = R"(Usage: forge-stat check [options] [pattern...]

Shows what this machine lets you count, then tries the rules for event groups on its kernel. A
pattern is part of a rule's name or a glob, in any case. The exit status is 1 if a rule failed.
)";

struct CheckOptions {
  bool tap = false;
  bool json = false;
  bool names_only = false;
  Help help = Help::none;
  std::optional<std::string> export_json;
  std::vector<std::string> patterns;
};

std::vector<FlagSection> check_flags(CheckOptions& options) {
  return {
      {"Options",
       {{"tap", 0, "", "print TAP version 13", set(options.tap), kOurs},
        {"json", 'j', "", "print one JSON document", set(options.json), kOurs},
        {"export-json", 0, "FILE", "also save that document", set(options.export_json), kOurs},
        {"names", 0, "", "print the rules' names, and try nothing", set(options.names_only), kOurs},
        help_flag(options.help)}}};
}

bool selects_rule(const std::string& typed, const check::Rule& rule) {
  const std::string pattern = lower(typed);
  return events::is_glob(pattern) ? events::glob_matches(pattern, rule.id)
                                  : rule.id.find(pattern) != rule.id.npos;
}

Error no_such_rule(const std::string& pattern, std::span<const check::Rule> rules) {
  std::vector<std::string> names;
  for (const check::Rule& rule : rules) names.emplace_back(rule.id);
  const auto nearest = nearest_name(pattern, names);
  return Error(fmt::format("no rule matches {}; {}", quote(pattern),
                           nearest ? fmt::format("did you mean {}?", quote(*nearest))
                                   : "`forge-stat check --names` lists them"));
}

// A pattern that matches nothing is an error, or a typo would pass for a sound kernel.
std::vector<check::Rule> select_rules(std::span<const std::string> patterns) {
  std::vector<check::Rule> rules = check::all_rules();
  if (patterns.empty()) return rules;
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(
            rules, [&](const check::Rule& rule) { return selects_rule(pattern, rule); })) {
      throw no_such_rule(pattern, rules);
    }
  }
  std::erase_if(rules, [&](const check::Rule& rule) {
    return std::ranges::none_of(
        patterns, [&](const std::string& pattern) { return selects_rule(pattern, rule); });
  });
  return rules;
}

report::CheckStyle choose_check_style(const CheckOptions& options) {
  const bool json = options.json || options.export_json == "-";
  if (json && options.tap) {
    throw Error("TAP and JSON cannot share stdout; use --tap with --export-json FILE");
  }
  if (json) return report::json_style();
  return options.tap ? report::tap_style() : report::text_style();
}

int run_check(const CheckOptions& options, const kernel::Machine& machine,
              check::Harness& harness) {
  const std::vector<check::Rule> rules = select_rules(options.patterns);
  const report::CheckStyle style = choose_check_style(options);
  std::optional<AtomicFile> saved;
  if (options.export_json && *options.export_json != "-") saved.emplace(*options.export_json);

  CheckFindings findings{.facts = check::survey(machine, harness), .planned = rules.size()};
  findings.facts.push_back(collect::bpf_fact(machine.roots));
  print_to_stdout(style.opening(findings));
  for (const check::Rule& rule : rules) {
    findings.tried.push_back(
        {rule.id, rule.statement, check::try_rule(rule, machine.kernel, harness)});
    print_to_stdout(style.latest_rule(findings));
  }
  print_to_stdout(style.closing(findings));
  if (saved) saved->write(report::json_style().closing(findings));
  return findings.count(RuleOutcome::fail) > 0 ? kRuleBroken : 0;
}

}  // namespace

int check_with_harness(std::span<const std::string> words, const kernel::Machine& machine,
                       check::Harness& harness) {
  CheckOptions options;
  const CommandLine line{std::string(kCheckUsage), check_flags(options)};
  options.patterns = line.parse(words);
  if (options.help != Help::none) {
    print_to_stdout(line.help(options.help));
    return 0;
  }
  if (!options.names_only) return run_check(options, machine, harness);
  for (const check::Rule& rule : select_rules(options.patterns)) {
    print_to_stdout(fmt::format("{}\n", rule.id));
  }
  return 0;
}

std::vector<std::string> check_spellings() {
  CheckOptions unused;
  return spellings_of(check_flags(unused));
}

int check_command(std::span<const std::string> words, const kernel::Machine& machine) {
  return check_with_harness(words, machine, *check::make_linux_harness());
}

}  // namespace forge_stat::cli
