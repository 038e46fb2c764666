#include "compare/compare.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

constexpr double kManyTicksNs = 100e6;

// For each series of `wanted`, its namesake in `others`, or null. Duplicates pair up in order.
std::vector<const Series*> namesakes_in(const Measurements& others, const Measurements& wanted) {
  using Key = std::tuple<bool, std::string_view, std::string_view, std::string_view>;
  const auto key_of = [](const Series& series) {
    const Quantity& quantity = series.quantity;
    return Key{quantity.metric, quantity.name, quantity.id, quantity.cgroup};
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
  if (measurements.scope.empty()) return "the command's whole run";
  return "what " + quote(join(measurements.scope, " ")) + " selects";
}

Reading reading_of(const Series* series) {
  if (series == nullptr) return {.absence = "not run"};
  const std::vector<double> values = series->values();
  if (!values.empty()) {
    const Summary summary = summarise(values);
    return {.summary = summary,
            .missing_runs = series->runs.size() - values.size(),
            .estimated =
                series->estimated || (series->sampled_at_ticks() && summary.mean < kManyTicksNs)};
  }
  if (series->quantity.metric) return {.absence = "no value"};
  return {.absence = series->supported ? "not counted" : "not supported"};
}

MeanChange change_of(const Series& baseline, const Series& other, Pairing pairing) {
  const std::vector<double> from = baseline.values();
  const std::vector<double> to = other.values();
  // To keep only the whole pairs would give a change that the means do not show.
  const bool all_paired = from.size() == baseline.runs.size() && to.size() == other.runs.size() &&
                          from.size() == to.size();
  MeanChange change = change_between(from, to, all_paired ? pairing : Pairing::none);
  // That no tick fell in either command's system time does not make the two the same.
  const auto is_zero = [](double value) { return value == 0; };
  if (baseline.sampled_at_ticks() && std::all_of(from.begin(), from.end(), is_zero) &&
      std::all_of(to.begin(), to.end(), is_zero)) {
    change.interval.reset();
  }
  return change;
}

}  // namespace

Comparison compare(std::span<const Measurements> commands, Pairing pairing, double margin) {
  const Measurements& baseline = commands.front();
  Comparison comparison{.margin = margin};
  for (const Series& series : baseline.series) comparison.rows.push_back({series.quantity});
  for (const Measurements& command : commands) {
    comparison.commands.push_back({command.title, command.runs});
    const std::vector<const Series*> own = namesakes_in(command, baseline);
    for (std::size_t row = 0; row < own.size(); ++row) {
      std::vector<Reading>& readings = comparison.rows[row].readings;
      Reading& reading = readings.emplace_back(reading_of(own[row]));
      if (&command == &baseline || !reading.summary || !readings.front().summary) continue;
      reading.change = change_of(baseline.series[row], *own[row], pairing);
      reading.verdict = verdict_on(*reading.change, margin);
    }
  }
  return comparison;
}

std::vector<std::string> keep_what_is_shared(Measurements& baseline, const Measurements& current) {
  if (baseline.scope != current.scope) {
    baseline.series.clear();
    return {fmt::format("nothing can be compared: the baseline covers {}, and this covers {}",
                        describe_scope(baseline), describe_scope(current))};
  }
  std::vector<Series> shared;
  std::vector<std::string> added;
  std::vector<std::string> altered;
  const std::vector<const Series*> earlier = namesakes_in(baseline, current);
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    const Series& series = current.series[i];
    if (earlier[i] != nullptr && counted_alike(*earlier[i], series)) {
      shared.emplace_back(*earlier[i]).quantity = series.quantity;
    } else {
      (earlier[i] == nullptr ? added : altered).push_back(series.quantity.label());
    }
  }
  std::vector<std::string> dropped;
  const std::vector<const Series*> later = namesakes_in(current, baseline);
  for (std::size_t i = 0; i < later.size(); ++i) {
    if (later[i] == nullptr) dropped.push_back(baseline.series[i].quantity.label());
  }
  baseline.series = std::move(shared);

  std::vector<std::string> warnings;
  const auto warn = [&](const std::vector<std::string>& names, const char* why) {
    if (names.empty()) return;
    warnings.push_back("the events differ, so " + name_list(names) + " cannot be compared: " + why);
  };
  warn(added, "not in the baseline");
  warn(dropped, "only in the baseline");
  warn(altered, "the baseline has another unit, filter, formula or privilege level");
  return warnings;
}

}  // namespace forge_stat::impl
