#include "compare/compare.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "result/codes.hpp"

namespace forge_stat::compare {
namespace {

constexpr double kManyTicksNs = 100e6;

// For each series of `wanted`, the one with the same key in `others`, or null. Duplicates pair up
// in order.
std::vector<const Series*> matches_in(const Measurements& others, const Measurements& wanted) {
  using Key =
      std::tuple<bool, std::string_view, std::string_view, std::string_view, std::string_view>;
  const auto key_of = [](const Series& series) {
    const Quantity& quantity = series.quantity;
    return Key{quantity.metric, quantity.key.name, quantity.key.pmu, quantity.id, quantity.cgroup};
  };
  std::multimap<Key, const Series*> unclaimed;
  for (const Series& series : others.series) unclaimed.emplace(key_of(series), &series);
  std::vector<const Series*> found;
  for (const Series& series : wanted.series) {
    const auto first = unclaimed.lower_bound(key_of(series));
    const bool matches = first != unclaimed.end() && first->first == key_of(series);
    found.push_back(matches ? unclaimed.extract(first).mapped() : nullptr);
  }
  return found;
}

// Levels are unknown for an event that did not open, and a file need not give them or a formula.
bool counted_alike(const Series& one, const Series& other) {
  const auto agree = [](const std::string& a, const std::string& b) {
    return a.empty() || b.empty() || a == b;
  };
  if (!one.supported || !other.supported) return true;
  return one.quantity.unit == other.quantity.unit && one.filter == other.filter &&
         agree(one.levels, other.levels) && agree(one.formula, other.formula);
}

std::string describe_scope(const Measurements& measurements) {
  const std::string ranks =
      measurements.ranks > 1 ? fmt::format(" on {} ranks", measurements.ranks) : "";
  if (measurements.scope == Scope()) return "the command's whole run" + ranks;
  return "what " + quote(join(measurements.scope.flags(), " ")) + " selects" + ranks;
}

ComparedValue compared_value(const Series* series) {
  if (series == nullptr) return {.absence = std::string(kNotRun)};
  const std::vector<double> values = series->values();
  if (!values.empty()) {
    const Statistics summary = summarise(values);
    return {.summary = summary,
            .missing_runs = series->runs.size() - values.size(),
            .estimated = series->estimated ||
                         (series->quantity.key.is_sampled_time() && summary.mean < kManyTicksNs),
            .runs = series->runs,
            .lone = series->may_be_lone && values.size() == 1 && !series->stated_noise,
            .lacks_calls = series->lacks_calls};
  }
  if (series->quantity.metric) return {.absence = "no value"};
  return {.absence = series->supported ? "not counted" : "not supported"};
}

// A mean with a stated error stands for two runs, the fewest that it can have come from.
std::vector<double> values_to_test(const Series& series) {
  std::vector<double> values = series.values();
  if (values.size() != 1 || !series.stated_noise) return values;
  const double error = values[0] * *series.stated_noise / 100;
  return {values[0] - error, values[0] + error};
}

MeanChange change_of(const Series& baseline, const Series& other, Pairing pairing) {
  const std::vector<double> from = values_to_test(baseline);
  const std::vector<double> to = values_to_test(other);
  // To keep only the whole pairs would give a change that the means do not show.
  const bool all_paired = from.size() == baseline.runs.size() && to.size() == other.runs.size() &&
                          from.size() == to.size();
  MeanChange change = change_between(from, to, all_paired ? pairing : Pairing::none);
  // That no tick fell in either command's system time does not make the two the same, and nor
  // does it that they were always rounded to the same tick.
  const auto is_constant = [](const std::vector<double>& values) {
    return std::ranges::min(values) == std::ranges::max(values);
  };
  if (is_constant(from) && is_constant(to) &&
      (baseline.coarse || other.coarse ||
       (baseline.quantity.sampled_at_ticks && from[0] == 0 && to[0] == 0))) {
    change.interval.reset();
  }
  return change;
}

// A series without runs for each quantity that any of them has.
Measurements quantities_of(std::span<const Measurements> commands) {
  Measurements all;
  for (const Measurements& command : commands) {
    for (Quantity& quantity : left_out_of(all, command))
      all.series.push_back({std::move(quantity)});
  }
  return all;
}

// With the commands' own values, and no changes yet.
Comparison tabulate(std::span<const Measurements> commands, const Measurements& quantities,
                    double margin) {
  Comparison comparison{.margin = margin};
  for (const Series& series : quantities.series) comparison.rows.push_back({series.quantity});
  for (const Measurements& command : commands) {
    comparison.commands.push_back({command.title, command.runs,
                                   command.name.empty() ? command.title : command.name,
                                   command.parameters});
    const std::vector<const Series*> own = matches_in(command, quantities);
    for (std::size_t row = 0; row < own.size(); ++row)
      comparison.rows[row].values.push_back(compared_value(own[row]));
  }
  return comparison;
}

void add_changes(Comparison& comparison, std::size_t command, std::span<const Series* const> from,
                 std::span<const Series* const> to, Pairing pairing) {
  for (std::size_t row = 0; row < comparison.rows.size(); ++row) {
    ComparedValue& compared = comparison.rows[row].values[command];
    if (!compared.summary || !comparison.rows[row].baseline_of(command).summary) continue;
    compared.change = change_of(*from[row], *to[row], pairing);
    compared.verdict = verdict_on(*compared.change, comparison.margin);
  }
}

}  // namespace

Comparison compare(std::span<const Measurements> commands, Pairing pairing, double margin) {
  const Measurements all =
      quantities_of(pairing == Pairing::by_round ? commands : commands.first(1));
  Comparison comparison = tabulate(commands, all, margin);
  const std::vector<const Series*> from = matches_in(commands.front(), all);
  for (std::size_t command = 1; command < commands.size(); ++command)
    add_changes(comparison, command, from, matches_in(commands[command], all), pairing);
  return comparison;
}

Comparison compare_with_namesakes(std::span<const Measurements> commands,
                                  std::span<const std::optional<Measurements>> namesakes,
                                  double margin) {
  const Measurements all = quantities_of(commands);
  Comparison comparison = tabulate(commands, all, margin);
  for (std::size_t command = 0; command < commands.size(); ++command) {
    const std::optional<Measurements>& namesake = namesakes[command];
    if (namesake) comparison.commands[command].namesake_runs = namesake->runs;
    const auto from =
        namesake ? matches_in(*namesake, all) : std::vector<const Series*>(all.series.size());
    for (std::size_t row = 0; row < from.size(); ++row) {
      comparison.rows[row].namesakes.push_back(
          from[row] != nullptr ? compared_value(from[row])
                               : ComparedValue{.absence = namesake ? "not comparable" : "new"});
    }
    add_changes(comparison, command, from, matches_in(commands[command], all), Pairing::none);
  }
  return comparison;
}

std::vector<Quantity> left_out_of(const Measurements& baseline, const Measurements& current) {
  std::vector<Quantity> left_out;
  const std::vector<const Series*> earlier = matches_in(baseline, current);
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    if (earlier[i] == nullptr) left_out.push_back(current.series[i].quantity);
  }
  return left_out;
}

std::vector<Quantity> vanished_regions(const Measurements& baseline, const Measurements& current) {
  // NOLINTNEXTLINE(readability-suspicious-call-argument): it asks the other way round.
  std::vector<Quantity> vanished = left_out_of(current, baseline);
  std::erase_if(vanished, [](const Quantity& each) { return !each.of_region; });
  return vanished;
}

Diagnostics keep_what_is_shared(Measurements& baseline, const Measurements& current) {
  const bool same_ranks =
      std::max<std::size_t>(baseline.ranks, 1) == std::max<std::size_t>(current.ranks, 1);
  if (!same_ranks ||
      (baseline.scope_known && current.scope_known && baseline.scope != current.scope)) {
    baseline.series.clear();
    return {kScopeDiffers(describe_scope(baseline), describe_scope(current))};
  }
  std::vector<Series> shared;
  std::vector<std::string> added;
  std::vector<std::string> altered;
  const std::vector<const Series*> earlier = matches_in(baseline, current);
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    const Series& series = current.series[i];
    if (earlier[i] != nullptr && counted_alike(*earlier[i], series)) {
      shared.emplace_back(*earlier[i]).quantity = series.quantity;
    } else {
      (earlier[i] == nullptr ? added : altered).push_back(series.quantity.label());
    }
  }
  std::vector<std::string> dropped;
  const std::vector<const Series*> later = matches_in(current, baseline);
  for (std::size_t i = 0; i < later.size(); ++i) {
    if (later[i] == nullptr) dropped.push_back(baseline.series[i].quantity.label());
  }
  baseline.series = std::move(shared);

  Diagnostics warnings;
  if (!added.empty()) warnings.push_back(kNotInBaseline(added));
  if (!dropped.empty()) warnings.push_back(kOnlyInBaseline(dropped));
  if (!altered.empty()) warnings.push_back(kCountedDifferently(altered));
  return warnings;
}

}  // namespace forge_stat::compare
