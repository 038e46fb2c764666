// Every shape of group in every mode. Each mode surrounds the same known work with other work, in
// time or in other tasks, that must not be counted.

#include <algorithm>
#include <functional>

#include "command/modes.hpp"

namespace forge_stat {
namespace {

constexpr int kCalls = 250;
constexpr double kUserMs = 140;
constexpr double kSystemMs = 70;

void expect_right_in_company(const CsvRow& row, const Company& company, double window_ms) {
  if (row.event == kGetppid) {
    EXPECT_GE(row.count(), kCalls);
    EXPECT_LE(row.count(), company.calls);
  } else if (row.event == "task-clock:u") {
    EXPECT_NEAR(row.ms(), company.cpus * window_ms, company.cpus * (window_ms / 4 + kSlackMs));
  } else if (row.event != "duration_time") {
    const double own = row.event == "user_time" ? kUserMs : kSystemMs;
    EXPECT_GE(row.ms(), own / 4);  // Sampled at the tick, so it is coarse.
    EXPECT_LE(row.ms(), company.cpus * (window_ms + kSlackMs));
  }
}

void expect_right_alone(const CsvRow& row, const Oracle& oracle, const Times& own) {
  if (row.event == oracle.event) {
    EXPECT_EQ(row.count(), kCalls);
  } else if (row.event == "task-clock:u") {
    // This clock also runs while a hypervisor has the CPU, so only the lower bound is known.
    EXPECT_GE(row.ms(), kUserMs + kSystemMs - 5);
  } else if (row.event != "duration_time") {
    EXPECT_NEAR(row.ms(), row.event == "user_time" ? own.user_ms : own.system_ms, kSlackMs);
  }
}

void expect_every_shape_right(const std::function<Measured(const Cell&)>& mode) {
  const Oracle oracle = Oracle::of();
  const std::string tools = "user_time,system_time";
  const std::string clock = "task-clock:u";
  const std::vector<Words> shapes{{tools, oracle.event, clock},
                                  {oracle.event, tools, clock},
                                  {clock, oracle.event, tools},
                                  {tools},
                                  {kUnsupported, oracle.event, tools, clock},
                                  {clock, kUnsupported, tools, oracle.event}};
  for (const Words& shape : shapes) {
    const std::string group = join(shape, ",") + ",duration_time";
    SCOPED_TRACE(group);
    const std::uint64_t start = monotonic_ns();
    const auto [finished, rows, out, company] =
        mode({"-x, -e {" + group + "}",
              fmt::format("{} user {} system {}", oracle.times(kCalls), kUserMs, kSystemMs),
              oracle.times(kOutsideCalls) + "user 60 system 60"});
    ASSERT_EQ(finished.status, 0) << finished.err;
    ASSERT_EQ(join(column(rows, &CsvRow::event), ","), group);
    const Times own = mean_gain(usages_in(out));
    EXPECT_NEAR(own.user_ms + own.system_ms, kUserMs + kSystemMs, kSlackMs);
    const double window_ms = rows.back().ms();
    EXPECT_GE(window_ms, kUserMs + kSystemMs - 5);
    EXPECT_LE(rows.back().count(), monotonic_ns() - start);
    for (const CsvRow& row : rows) {
      SCOPED_TRACE(row.event);
      EXPECT_EQ(row.percent, "100.00");
      if (row.event == kUnsupported) {
        EXPECT_EQ(row.value, kNotSupported);
      } else if (company) {
        expect_right_in_company(row, *company, window_ms);
      } else {
        expect_right_alone(row, oracle, own);
      }
    }
  }
}

using Matrix = CommandTest;

TEST_F(Matrix, EveryShapeIsRightAroundACommand) { expect_every_shape_right(plain); }
TEST_F(Matrix, EveryShapeIsRightWhenRepeated) { expect_every_shape_right(repeated); }
TEST_F(Matrix, EveryShapeIsRightInIntervals) { expect_every_shape_right(intervals); }
TEST_F(Matrix, EveryShapeIsRightAfterADelay) { expect_every_shape_right(delayed); }
TEST_F(Matrix, EveryShapeIsRightUnderControl) { expect_every_shape_right(controlled); }
TEST_F(Matrix, EveryShapeIsRightOnAProcess) { expect_every_shape_right(process); }
TEST_F(Matrix, EveryShapeIsRightOnAThread) { expect_every_shape_right(thread); }

TEST_F(Matrix, EveryShapeIsRightOnAllCpus) {
  REQUIRE_ROOT("count whole CPUs");
  expect_every_shape_right(all_cpus);
}

}  // namespace
}  // namespace forge_stat
