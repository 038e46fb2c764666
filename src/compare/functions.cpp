#include "compare/functions.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/file.hpp"
#include "compare/statistics.hpp"

namespace forge_stat::compare {
namespace {

// Of naming any function that did not change. It is under 5%, since the tests are approximate.
constexpr double kRiskForAll = 0.04;
// Fewer, in all the runs of both sides, could show nothing and would only weaken the other tests.
constexpr double kFewestSamples = 10;

using FunctionsByObject = std::map<std::string_view, std::set<std::string_view>>;

FunctionsByObject functions_by_object(const Profile& profile) {
  FunctionsByObject objects;
  for (const ProfiledFunction& function : profile.functions) {
    if (function.object.starts_with('[')) continue;
    auto& names = objects[function.object];
    if (function.name != "[unknown]") names.insert(function.name);
  }
  return objects;
}

// A function, and how much more it had in each round.
struct Candidate {
  FunctionChange change;
  std::vector<double> differences;
  double least_variance = 0;  // Of their mean.
  ConfidenceInterval missed;  // What the mean difference may lack, of weight that was not sampled.
};

// The weight of one sample.
double period_of(const EventProfile& event) {
  return event.samples == 0 ? 1
                            : static_cast<double>(event.total) / static_cast<double>(event.samples);
}

struct Side {
  const Profile& profile;
  const EventProfile& event;
};

void add_candidates(const Side& from, const Side& to, std::size_t command, std::size_t rounds,
                    std::vector<Candidate>& candidates) {
  const std::map<std::string, std::string> moved = match_objects(from.profile, to.profile);
  rounds = std::min({rounds, from.event.self_by_run.size(), to.event.self_by_run.size()});
  const auto runs = static_cast<double>(rounds);
  std::map<std::pair<std::string_view, std::string_view>, Candidate> functions;
  for (const Side* side : {&from, &to}) {
    for (std::size_t round = 0; round < rounds; ++round) {
      const std::vector<std::uint64_t>& weights = side->event.self_by_run[round];
      for (std::size_t index = 0; index < weights.size(); ++index) {
        if (weights[index] == 0) continue;
        const ProfiledFunction& function = side->profile.functions[index];
        const auto path = side == &from ? moved.find(function.object) : moved.end();
        Candidate& own =
            functions[{function.name, path == moved.end() ? function.object : path->second}];
        const auto weight = static_cast<double>(weights[index]);
        own.differences.resize(rounds);
        own.differences[round] += side == &from ? -weight : weight;
        (side == &from ? own.change.baseline_mean : own.change.mean) += weight;
      }
    }
  }

  const double period = std::max(period_of(from.event), period_of(to.event));
  for (auto& [key, own] : functions) {
    const double weight = own.change.baseline_mean + own.change.mean;
    if (weight < kFewestSamples * period) continue;
    // A few rounds can differ alike by chance, so the variance is never taken to be less than
    // that of sampling: Poisson's, or one event a round where every event is a sample.
    own.least_variance = period > 1 ? weight * period / (runs * runs) : 1 / runs;
    own.missed = {-static_cast<double>(from.event.missed) / runs,
                  static_cast<double>(to.event.missed) / runs};
    own.change = {command,
                  to.event.event,
                  to.event.unit,
                  std::string(key.first),
                  std::string(key.second),
                  own.change.baseline_mean / runs,
                  own.change.mean / runs};
    candidates.push_back(std::move(own));
  }
}

void test_candidate(Candidate& candidate, double risk, double margin) {
  if (candidate.differences.size() < 2) return;
  constexpr double kAsGoodAsNormal = 1e6;
  FunctionChange& change = candidate.change;
  const double least =
      student_quantile(kAsGoodAsNormal, 1 - risk / 2) * std::sqrt(candidate.least_variance);
  const ConfidenceInterval measured = interval_of_mean(candidate.differences, risk);
  const auto [low, high] = change.interval.emplace(ConfidenceInterval{
      std::min(measured.low, change.difference() - least) + candidate.missed.low,
      std::max(measured.high, change.difference() + least) + candidate.missed.high});
  change.verdict = verdict_on({0, ConfidenceInterval{low, high}}, margin * change.baseline_mean);
}

}  // namespace

std::map<std::string, std::string> match_objects(const Profile& baseline, const Profile& other) {
  FunctionsByObject gone = functions_by_object(baseline);
  FunctionsByObject added = functions_by_object(other);
  std::erase_if(gone, [&](const auto& object) { return added.erase(object.first) > 0; });

  // The same file name counts for most, and then the number of functions in common.
  std::vector<std::tuple<bool, std::ptrdiff_t, std::string_view, std::string_view>> pairs;
  for (const auto& [old_path, old_names] : gone) {
    for (const auto& added_object : added) {
      const bool namesakes = file_name_of(old_path) == file_name_of(added_object.first);
      const std::ptrdiff_t common = std::ranges::count_if(
          old_names, [&](std::string_view name) { return added_object.second.contains(name); });
      // Stripped programs have no names to go by.
      const bool only_pair = gone.size() == 1 && added.size() == 1;
      if (namesakes || common > 0 || only_pair)
        pairs.emplace_back(namesakes, common, old_path, added_object.first);
    }
  }
  std::ranges::sort(pairs, std::greater<>());
  std::map<std::string, std::string> moved;
  for (const auto& [namesakes, common, old_path, new_path] : pairs) {
    if (!moved.contains(std::string(old_path)) && added.erase(new_path) > 0)
      moved.emplace(old_path, new_path);
  }
  return moved;
}

std::vector<FunctionChange> compare_functions(std::span<const Profile* const> profiles,
                                              std::size_t rounds, double margin) {
  std::vector<Candidate> candidates;
  const Profile& baseline = *profiles.front();
  for (std::size_t command = 1; command < profiles.size(); ++command) {
    for (const EventProfile& event : profiles[command]->events) {
      const auto same = std::ranges::find(baseline.events, event.event, &EventProfile::event);
      if (same == baseline.events.end()) continue;
      const auto first = static_cast<std::ptrdiff_t>(candidates.size());
      add_candidates({baseline, *same}, {*profiles[command], event}, command, rounds, candidates);
      std::ranges::sort(candidates.begin() + first, candidates.end(), std::greater<>(),
                        [](const Candidate& each) { return std::abs(each.change.difference()); });
    }
  }
  std::vector<FunctionChange> changes;
  for (Candidate& candidate : candidates) {
    // Bonferroni's allowance, which holds however the functions depend on each other.
    test_candidate(candidate, kRiskForAll / static_cast<double>(candidates.size()), margin);
    changes.push_back(std::move(candidate.change));
  }
  return changes;
}

}  // namespace forge_stat::compare
