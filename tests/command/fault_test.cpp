// Fails each call that forge-stat makes on /proc, /sys, the cgroup files and perf events, one at a
// time and in every mode. The outcome must be the right value, a marked row, or status 125.
//
// FAULT_SEED chooses the errnos, and the occurrences of a call that is made many times.

#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "command/cgroup.hpp"
#include "command/modes.hpp"

namespace forge_stat {
namespace {

constexpr int kFaultCalls = 25;
constexpr double kFaultWorkMs = 70;

class Faults : public CommandTest {
 protected:
  using Mode = Measured (*)(const Cell&);

  void expect_no_false_number(Mode mode) {
    SCOPED_TRACE(fmt::format("FAULT_SEED={}", seed_));
    const Measured clean = run(mode, "FAULT_LOG=" + folder / "calls");
    ASSERT_EQ(clean.finished.status, 0) << clean.finished.err;
    ASSERT_TRUE(is_all_right(clean));
    std::map<std::string, int> calls;
    for (const std::string& call : lines_of(read_file(folder / "calls").value()))
      ++calls[std::string(trim(call))];
    ASSERT_GT(calls["perf_event_open"], 0);

    int noticed = 0;
    for (const auto& [call, times] : calls) {
      for (const auto& [first, last] : occurrences(times)) {
        const std::string fault = fmt::format("FAULT={} {} {} {}{}", first, last, errno_for(call),
                                              call, call.find(' ') == call.npos ? " " : "");
        SCOPED_TRACE(fault);
        const Measured measured = run(mode, fault);
        if (measured.finished.status != 0) {
          EXPECT_EQ(measured.finished.status, kOwnFailure) << measured.finished.err;
          EXPECT_TRUE(mentions(measured.finished.err, "forge-stat: "));
        }
        if (measured.finished.status != 0 || !is_all_right(measured)) ++noticed;
      }
    }
    EXPECT_GT(noticed, 0) << "no fault had any effect";
  }

 private:
  Measured run(Mode mode, const std::string& variable) {
    return mode({fmt::format("-x, --export-json {} -e {{user_time,{},task-clock,system_time}}",
                             folder / "json", oracle_.event),
                 fmt::format("{} user {}", oracle_.times(kFaultCalls), kFaultWorkMs),
                 oracle_.times(kOutsideCalls),
                 {"LD_PRELOAD=" FORGE_STAT_FAULT_INJECTOR, variable},
                 50});
  }

  // Polling repeats a call any number of times. To fail all from some point on reaches the last.
  std::vector<std::pair<int, int>> occurrences(int times) {
    constexpr int kFew = 8;
    const auto any = [&] { return std::uniform_int_distribution(1, times)(random_); };
    std::vector<std::pair<int, int>> chosen;
    for (int i = 1; i <= std::min(times, kFew); ++i) {
      const int one = times <= kFew || i <= 2 ? i : any();
      chosen.emplace_back(one, one);
    }
    if (times > 2) chosen.emplace_back(any(), INT_MAX);
    return chosen;
  }

  // None of them is a lie, as ENOENT would be for a file that some machines lack.
  int errno_for(const std::string& call) {
    std::vector errors{EIO, EACCES, ENOMEM, EMFILE};
    if (mentions(call, "/proc/N")) errors.push_back(ENOENT);
    if (call == "perf_event_open") errors.push_back(EINVAL);
    return errors[random_() % errors.size()];
  }

  // Fails the test for a wrong number. False if a row is marked instead of having one.
  bool is_all_right(const Measured& measured) {
    const auto document = nlohmann::json::parse(read_file(folder / "json").value());
    const CsvRows& rows = measured.rows;
    EXPECT_EQ(rows.size(), 4U) << measured.finished.err;
    const auto has_number = [&](std::size_t row) { return !rows.at(row).value.starts_with('<'); };
    const Times own = mean_gain(usages_in(measured.out));
    if (has_number(1) && measured.company) {
      EXPECT_GE(rows[1].count(), kFaultCalls);
      EXPECT_LE(rows[1].count(), measured.company->calls);
    } else if (has_number(1)) {
      EXPECT_EQ(rows[1].count(), kFaultCalls);
    }
    if (has_number(2)) {
      EXPECT_GE(rows[2].ms(), kFaultWorkMs - 5);
    }
    if (has_number(0) && has_number(3)) {
      const double slack_ms =
          std::max(kSlackMs, document["counts"][0].value("resolution_ns", 0.0) / 1e6);
      if (measured.company) {
        EXPECT_GT(rows[0].ms() + rows[3].ms(), 0);  // Sampled at the tick, so it is coarse.
      } else {
        EXPECT_NEAR(rows[0].ms() + rows[3].ms(), own.user_ms + own.system_ms, slack_ms);
      }
    }
    bool all_right = true;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (has_number(row)) continue;
      EXPECT_TRUE(mentions(document["notes"].dump(), rows[row].event)) << "no reason is given";
      all_right = false;
    }
    return all_right;
  }

  const Oracle oracle_ = Oracle::of();
  const std::uint64_t seed_ = parse_unsigned(environment_value("FAULT_SEED")).value_or(1);
  std::mt19937_64 random_{seed_};
};

TEST_F(Faults, GiveNoFalseNumberAroundACommand) { expect_no_false_number(plain); }
TEST_F(Faults, GiveNoFalseNumberWhenRepeated) { expect_no_false_number(repeated); }
TEST_F(Faults, GiveNoFalseNumberInIntervals) { expect_no_false_number(intervals); }
TEST_F(Faults, GiveNoFalseNumberAfterADelay) { expect_no_false_number(delayed); }
TEST_F(Faults, GiveNoFalseNumberUnderControl) { expect_no_false_number(controlled); }
TEST_F(Faults, GiveNoFalseNumberOnAProcess) { expect_no_false_number(process); }
TEST_F(Faults, GiveNoFalseNumberOnAThread) { expect_no_false_number(thread); }

TEST_F(Faults, GiveNoFalseNumberOnAllCpus) {
  REQUIRE_ROOT("count whole CPUs");
  expect_no_false_number(all_cpus);
}

TEST_F(Faults, GiveNoFalseNumberInACgroup) {
  REQUIRE_ROOT("count cgroups");
  if (!Cgroup("trial").exists()) GTEST_SKIP() << "No version 2 cgroup can be made here.";
  expect_no_false_number(in_cgroup);
}

}  // namespace
}  // namespace forge_stat
