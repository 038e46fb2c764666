#include "compare/statistics.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/write.hpp"
#include "compare/rounds.hpp"

namespace forge_stat::compare {
namespace {

using Values = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

MeanChange paired(const Values& baseline, const Values& other) {
  return change_between(baseline, other, Pairing::by_round);
}

MeanChange unpaired(const Values& baseline, const Values& other) {
  return change_between(baseline, other, Pairing::none);
}

void expect_change(const MeanChange& change, double value, double low, double high) {
  const auto expect_same = [](double got, double wanted) {
    EXPECT_TRUE(got == wanted || std::abs(got - wanted) < 1e-5) << got << " is not " << wanted;
  };
  ASSERT_TRUE(change.interval);
  expect_same(change.value, value);
  expect_same(change.interval->low, low);
  expect_same(change.interval->high, high);
}

TEST(Student, AgreesWithThePrintedTables) {
  for (const auto& [freedom, t] : std::vector<std::pair<double, double>>{{1, 12.7062},
                                                                         {2, 4.3027},
                                                                         {3, 3.1824},
                                                                         {9, 2.2622},
                                                                         {30, 2.0423},
                                                                         {120, 1.9799},
                                                                         {1e9, 1.96}}) {
    EXPECT_NEAR(student_quantile(freedom), t, 6e-5) << freedom;
  }
}

TEST(Statistics, HasTheTextbookFigures) {
  const Statistics summary = summarise(Values{9, 4, 2, 4, 5, 4, 7, 5});
  EXPECT_EQ(summary.mean, 5);
  EXPECT_DOUBLE_EQ(*summary.deviation, std::sqrt(32.0 / 7));
  EXPECT_EQ((Values{summary.min, summary.median, summary.max}), (Values{2, 4.5, 9}));
  EXPECT_EQ(summary.outliers, 1U);  // The quartiles are 4 and 5.5, so the fences are 1.75 and 7.75.
  EXPECT_FALSE(summarise(Values{3}).deviation);
  EXPECT_EQ(summarise(Values(7, 0.1)).deviation, 0);
}

// The bounds are the roots of the t statistic of `other - ratio × baseline`, found with SciPy.
TEST(Change, IsFiellersInterval) {
  const Values baseline{102, 97, 110, 95, 104, 99};
  const Values other{113, 104, 125, 108, 111, 112};
  expect_change(paired(baseline, other), 0.108731, 0.074885, 0.142231);
  expect_change(unpaired(baseline, {113, 104, 125, 108}), 0.112026, -0.018155, 0.249474);
}

TEST(Change, OfExactCountsIsExact) {
  for (const auto change : {paired, unpaired}) {
    const MeanChange tenth = change(Values(5, 1000), Values(5, 1100));
    EXPECT_EQ((Values{tenth.value, tenth.interval->low, tenth.interval->high}), Values(3, 0.1));
    EXPECT_EQ(verdict_on(tenth, 0.01), Verdict::more);
    EXPECT_GT(change(Values(2, 1e15), Values(2, 1e15 + 1)).interval->low, 0);
  }
}

TEST(Change, IsNotCertainBecauseAFewNoisyPairsTie) {
  EXPECT_EQ(verdict_on(paired({85, 86}, {86, 87}), 0.01), Verdict::unclear);
  EXPECT_EQ(verdict_on(paired({85, 87, 86, 88, 85, 86}, {86, 88, 87, 89, 86, 87}), 0.01),
            Verdict::more);
}

TEST(Change, OfOneRunHasNoInterval) {
  for (const MeanChange& change : {paired({10}, {20}), unpaired({10, 10}, {20})}) {
    EXPECT_EQ(change.value, 1);
    EXPECT_FALSE(change.interval);
    EXPECT_EQ(verdict_on(change, 0.01), Verdict::unclear);
  }
}

TEST(Change, FromZeroIsInfiniteAndCertainOnlyIfTheDifferenceIs) {
  const Values zeros(4, 0);
  expect_change(paired(zeros, zeros), 0, 0, 0);
  expect_change(paired(zeros, {5, 6, 5, 6}), kInfinity, kInfinity, kInfinity);
  expect_change(paired(zeros, {0, 0, 0, 1}), kInfinity, -kInfinity, kInfinity);
  expect_change(paired({5, 6, 5, 6}, zeros), -1, -1, -1);
}

TEST(Change, FromNearlyZeroHasNoUpperBound) {
  const MeanChange change = paired({0, 1, 0, 0}, {50, 51, 52, 50});
  EXPECT_GT(change.interval->low, 10);
  EXPECT_EQ(change.interval->high, kInfinity);
  expect_change(paired({0, 1, 0, 0}, {1, 0, 0, 1}), 1, -1, kInfinity);
}

TEST(Change, OfANegativeMetricIsPositiveWhenItRises) {
  const MeanChange rise = paired({-102, -97, -110, -95}, {-80, -81, -84, -70});
  const MeanChange fall = paired({102, 97, 110, 95}, {80, 81, 84, 70});
  expect_change(rise, -fall.value, -fall.interval->high, -fall.interval->low);
  EXPECT_EQ(verdict_on(rise, 0.01), Verdict::more);
}

TEST(Verdict, FollowsTheIntervalAndTheMargin) {
  const auto verdict = [](double low, double high) {
    return std::string(
        verdict_name(verdict_on({(low + high) / 2, ConfidenceInterval{low, high}}, 0.01)));
  };
  EXPECT_EQ(verdict(-0.01, 0.01), "same");
  EXPECT_EQ(verdict(0.002, 0.004), "same");
  EXPECT_EQ(verdict(0.002, 0.011), "more");
  EXPECT_EQ(verdict(-0.3, -0.001), "less");
  EXPECT_EQ(verdict(-0.001, 0.3), "unclear");
  EXPECT_EQ(verdict(0, 0.3), "unclear");
}

TEST(Rounds, GiveEachCommandEachPlaceAndTheSameMeanPosition) {
  for (std::size_t commands = 2; commands <= 5; ++commands) {
    std::vector<std::size_t> places(commands * commands);
    std::vector<std::size_t> positions(commands);
    for (std::size_t round = 0; round < 2 * commands; ++round) {
      for (std::size_t turn = 0; turn < commands; ++turn) {
        const std::size_t command = command_at(round, turn, commands);
        ++places[command * commands + turn];
        positions[command] += round * commands + turn;
      }
      if (round % 2 == 0) continue;
      EXPECT_EQ(positions, std::vector(commands, positions[0]));
    }
    EXPECT_EQ(places, std::vector<std::size_t>(commands * commands, 2));
  }
}

TEST(Rounds, FillTheBudgetWithWholePairs) {
  const auto rounds_made = [](std::uint64_t round_ns) {
    std::uint64_t done = 1;
    while (done < rounds_within(5 * kSecond, done, done * round_ns)) ++done;
    return done;
  };
  EXPECT_EQ(rounds_made(100 * kMillisecond), 50U);
  EXPECT_EQ(rounds_made(700 * kMillisecond), 6U);
  EXPECT_EQ(rounds_made(60 * kSecond), kFewestRounds);
  EXPECT_EQ(rounds_made(kMicrosecond), kMostRounds);
  EXPECT_EQ(rounds_within(kSecond, 7, 9 * kSecond), 8U);
}

enum class Noise : std::uint8_t { normal, skewed, spikes };

struct World {
  const char* name;
  Noise noise;
  double drift = 0;              // The machine slows by this share over 20 rounds.
  double wander = 0;             // And takes a random step of this size with each run.
  std::uint64_t rounds = 20;     // 0: as many as fit in the time of about 20.
  std::size_t runs_in_file = 0;  // If not 0, the baseline has so many, and they are not paired.
};

// The generator's output is fixed by the standard, and that of the library's distributions is not.
class Simulation {
 public:
  explicit Simulation(const World& world) : world_(world) {}

  // The second command does `1 + truth` times the work of the first.
  MeanChange compare(double truth) {
    std::array<Values, 2> runs;
    double speed = 1;
    double spent = 0;
    for (std::uint64_t round = 0, planned = 1; round < planned; ++round) {
      for (std::size_t turn = 0; turn < 2; ++turn) {
        const std::size_t command = command_at(round, turn, 2);
        speed += world_.drift / 40 + world_.wander * normal();
        spent += runs[command].emplace_back(1e6 * (command == 0 ? 1 : 1 + truth) * speed * noise());
      }
      planned = world_.rounds > 0
                    ? world_.rounds
                    : rounds_within(44'000'000, round + 1, static_cast<std::uint64_t>(spent));
    }
    if (world_.runs_in_file == 0) return paired(runs[0], runs[1]);
    runs[0].resize(world_.runs_in_file);
    return unpaired(runs[0], runs[1]);
  }

 private:
  double uniform() { return static_cast<double>(random_() | 1) / 0x1p32; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * M_PI * uniform());
  }

  double noise() {
    if (world_.noise == Noise::normal) return 1 + 0.05 * normal();
    if (world_.noise == Noise::skewed) return 1 + 0.05 * std::exp(0.8 * normal());
    const double spike = uniform() < 0.1 ? 0.5 * uniform() : 0;
    return 1 + spike + 0.02 * normal();
  }

  World world_;
  std::mt19937 random_{1};
};

constexpr std::array kWorlds{
    World{"normal", Noise::normal},
    World{"skewed", Noise::skewed},
    World{"skewed_4_runs", Noise::skewed, 0, 0, 4},
    World{"spikes", Noise::spikes},
    World{"skewed_drift", Noise::skewed, 0.3},
    World{"skewed_wander", Noise::skewed, 0, 0.02},
    World{"skewed_drift_budget", Noise::skewed, 0.3, 0, 0},
    World{"skewed_baseline_file", Noise::skewed, 0, 0, 20, 20},
    World{"skewed_short_baseline_file", Noise::skewed, 0, 0, 30, 5},
};

class Simulated : public testing::TestWithParam<World> {};

TEST_P(Simulated, EqualCommandsSeldomDifferAndIntervalsCoverTheTruth) {
  constexpr int kTrials = 10000;
  Simulation simulation(GetParam());
  double different = 0;
  double covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Verdict verdict = verdict_on(simulation.compare(0), 0.01);
    different += verdict == Verdict::more || verdict == Verdict::less ? 1 : 0;
    const ConfidenceInterval interval = *simulation.compare(0.1).interval;
    covered += interval.low <= 0.1 && 0.1 <= interval.high ? 1 : 0;
  }
  write_all(STDOUT_FILENO,
            fmt::format("{}: {:.1f}% called different, {:.1f}% covered\n", GetParam().name,
                        100 * different / kTrials, 100 * covered / kTrials));
  // With normal noise the true rate is 5%, and so many trials measure it to about 0.5%.
  EXPECT_LE(different / kTrials, GetParam().noise == Noise::normal ? 0.055 : 0.05);
  // Heavy tails make a t interval somewhat wide, and unequal numbers of runs are meant to.
  EXPECT_GE(covered / kTrials, 0.945);
  EXPECT_LE(covered / kTrials, GetParam().runs_in_file == 5 ? 0.995 : 0.975);
}

INSTANTIATE_TEST_SUITE_P(Worlds, Simulated, testing::ValuesIn(kWorlds),
                         [](const auto& world) { return std::string(world.param.name); });

}  // namespace
}  // namespace forge_stat::compare
