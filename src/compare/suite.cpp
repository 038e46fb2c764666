#include "compare/suite.hpp"

#include <algorithm>

#include "compare/baseline.hpp"
#include "compare/compare.hpp"
#include "compare/names.hpp"
#include "result/codes.hpp"

namespace forge_stat::compare {
namespace {

constexpr Code<Names> kNewBenchmarks{"new_benchmarks", Severity::warning,
                                     "not in the baseline, and so not compared: {}"};
constexpr Code<Names> kVanishedBenchmarks{"vanished_benchmarks", Severity::warning,
                                          "in the baseline, but not run: {}"};

// Takes each command's namesake out of `unclaimed`. Duplicates pair up in order. A command that
// was saved without a name is also known by its words, however they were quoted.
std::vector<const Result*> claim_namesakes(std::span<const Result> commands,
                                           std::vector<const Result*>& unclaimed) {
  std::vector<const Result*> namesakes(commands.size());
  for (const bool by_words : {false, true}) {
    for (std::size_t index = 0; index < commands.size(); ++index) {
      if (namesakes[index] != nullptr) continue;
      const auto found = std::ranges::find_if(unclaimed, [&](const Result* saved) {
        // perf's files need not say what was run.
        if (saved->origin != Origin::forge_stat && commands.size() == 1) return true;
        return by_words ? saved->name.empty() && saved->command == commands[index].command
                        : saved->name_or_title() == commands[index].name_or_title();
      });
      if (found == unclaimed.end()) continue;
      namesakes[index] = *found;
      unclaimed.erase(found);
    }
  }
  return namesakes;
}

}  // namespace

std::span<const Result> commands_of(const Result& result) {
  return result.commands.empty() ? std::span(&result, 1) : std::span(result.commands);
}

Comparison compare_suite(const Result& result, const Result& baseline, const std::string& path,
                         double margin, Diagnostics& warnings) {
  const std::span<const Result> commands = commands_of(result);
  std::vector<const Result*> unclaimed;
  for (const Result& saved : commands_of(baseline)) unclaimed.push_back(&saved);
  const std::vector<const Result*> saved = claim_namesakes(commands, unclaimed);

  std::vector<Measurements> current;
  std::vector<std::optional<Measurements>> namesakes(commands.size());
  std::vector<Diagnostics> differences(commands.size());
  std::vector<const Diagnostics*> of_compared(commands.size());
  std::vector<std::vector<Quantity>> gone_regions(commands.size());
  Names added;
  for (std::size_t index = 0; index < commands.size(); ++index) {
    current.push_back(measurements_of(commands[index]));
    if (saved[index] == nullptr) {
      added.push_back(commands[index].name_or_title());
      continue;
    }
    namesakes[index] = measurements_of(*saved[index]);
    if (current.back().runs == 0) continue;
    match_names(*namesakes[index], current.back());
    gone_regions[index] = vanished_regions(*namesakes[index], current.back());
    differences[index] = keep_what_is_shared(*namesakes[index], current.back());
    if (auto warning = machine_difference(saved[index]->machine, commands[index].machine))
      differences[index].push_back(*warning);
    of_compared[index] = &differences[index];
  }

  Comparison comparison = compare_with_namesakes(current, namesakes, margin);
  comparison.suite_baseline = path;
  for (std::size_t index = 0; index < commands.size(); ++index)
    comparison.commands[index].vanished_regions = std::move(gone_regions[index]);
  for (const Result* gone : unclaimed) comparison.vanished.push_back(gone->name_or_title());
  add_unique(warnings, doubts_about(baseline));
  add_unique(warnings, merge_diagnostics(of_compared));
  if (!added.empty()) warnings.push_back(kNewBenchmarks(added));
  if (!unclaimed.empty()) warnings.push_back(kVanishedBenchmarks(comparison.vanished));
  return comparison;
}

Diagnostics merge_diagnostics(std::span<const Diagnostics* const> by_command) {
  Diagnostics all;
  for (std::size_t command = 0; command < by_command.size(); ++command) {
    if (by_command[command] == nullptr) continue;
    for (Diagnostic diagnostic : *by_command[command]) {
      const auto is_among = [said = diagnostic.message()](const Diagnostics& others) {
        return std::ranges::count(others, said, &Diagnostic::message) > 0;
      };
      if (is_among(all)) continue;
      const bool shared = std::ranges::all_of(by_command, [&](const Diagnostics* other) {
        return other == nullptr || is_among(*other);
      });
      if (!shared) diagnostic.command = command;
      add_unique(all, std::move(diagnostic));
    }
  }
  return all;
}

}  // namespace forge_stat::compare
