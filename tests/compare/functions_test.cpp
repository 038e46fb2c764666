// How often compare --profile is wrong, on profiles that are drawn from a known truth.

#include "compare/functions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/format.hpp"

namespace forge_stat::compare {
namespace {

constexpr std::size_t kFunctions = 40;
constexpr std::uint64_t kPeriod = 250'000;

// Function N gets 400 / (N + 1) samples in a run, and each run is as a whole some 5% off.
Profile drawn_profile(std::mt19937& random, std::size_t rounds, double fourth_times = 1) {
  Profile profile;
  for (std::size_t index = 0; index < kFunctions; ++index)
    profile.functions.push_back({fmt::format("f{}", index), "/app"});
  EventProfile& event = profile.events.emplace_back();
  event.event = "cpu-clock";
  for (std::size_t round = 0; round < rounds; ++round) {
    const double pace = std::lognormal_distribution(0.0, 0.05)(random);
    auto& weights = event.self_by_run.emplace_back();
    for (std::size_t index = 0; index < kFunctions; ++index) {
      const double mean =
          400 * pace * (index == 4 ? fourth_times : 1) / static_cast<double>(index + 1);
      const std::uint64_t samples = std::poisson_distribution<std::uint64_t>(mean)(random);
      weights.push_back(samples * kPeriod);
      event.samples += samples;
      event.total += samples * kPeriod;
    }
  }
  return profile;
}

std::vector<FunctionChange> drawn_changes(std::mt19937& random, std::size_t rounds, double times) {
  const Profile old = drawn_profile(random, rounds);
  const Profile changed = drawn_profile(random, rounds, times);
  const Profile* const both[] = {&old, &changed};
  return compare_functions(both, rounds, 0.01);
}

TEST(ChangedFunctions, IdenticalProgramsNameOneInAtMostFivePercentOfTrials) {
  constexpr int kTrials = 400;
  std::mt19937 random(1);
  for (const std::size_t rounds : {4, 20}) {
    int wrong = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      wrong += std::ranges::any_of(drawn_changes(random, rounds, 1), [](const auto& each) {
        return each.verdict == Verdict::more || each.verdict == Verdict::less;
      });
    }
    EXPECT_LE(wrong, kTrials / 20) << rounds;
  }
}

TEST(ChangedFunctions, WhatWasNotSampledIsNoFall) {
  std::mt19937 random(3);
  const Profile old = drawn_profile(random, 20);
  Profile lossy = drawn_profile(random, 20, 0.01);
  lossy.events[0].missed = kPeriod * 20 * 80;
  const Profile* const both[] = {&old, &lossy};
  for (const FunctionChange& each : compare_functions(both, 20, 0.01))
    EXPECT_NE(each.verdict, Verdict::less) << each.name;
}

TEST(ChangedFunctions, OneThatDoubledComesFirst) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const FunctionChange first = drawn_changes(random, 20, 2).front();
    EXPECT_EQ(first.name, "f4");
    EXPECT_EQ(first.verdict, Verdict::more);
  }
}

}  // namespace
}  // namespace forge_stat::compare
