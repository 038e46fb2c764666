// The real forge-stat on QEMU's cortex-a57, which has one cycle counter and six general ones, and
// takes exactly two cycles an instruction. scripts/test runs NoPmu in a boot of its own.

#include <gtest/gtest.h>
#include <sys/mount.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "support/run_program.hpp"
#include "support/temp_folder.hpp"

namespace forge_stat::impl {
namespace {

using Words = std::vector<std::string>;

// 0.4 s of the guest's time, which is a hundred turns of the multiplexer.
constexpr std::uint64_t kLongLoop = 200'000'000;
constexpr double kEstimateTolerance = 0.03;
constexpr int kOwnFailure = 125;

struct Row {
  std::string value;
  std::string event;
  double percent_running = 0;

  // Throws, and so fails the test, if the value is not a number.
  [[nodiscard]] double count() const { return parse_double(value).value(); }
};

Words loop(std::uint64_t instructions) {
  return {sibling_program("workload"), "loop", fmt::format("{:012}", instructions)};
}

Words say_ran() { return {sibling_program("workload"), "say", "ran"}; }

std::string instruction_group(std::size_t members) {
  return "{" + join(Words(members, "instructions:u"), ",") + "}";
}

Finished run(const Words& options, const Words& command, std::optional<User> user = {}) {
  Words argv{sibling_program("forge-stat")};
  argv.insert(argv.end(), options.begin(), options.end());
  argv.emplace_back("--");
  argv.insert(argv.end(), command.begin(), command.end());
  return run_program({.argv = argv, .user = user});
}

std::vector<Row> count(const std::string& events, const Words& command,
                       std::optional<User> user = {}) {
  const Finished finished = run({"-x,", "-e", events}, command, user);
  EXPECT_EQ(finished.status, 0) << finished.err;
  std::vector<Row> rows;
  for (const std::string_view line : split(trim(finished.err), '\n')) {
    const auto fields = split(line, ',');
    if (fields.size() != 7) {
      ADD_FAILURE() << "not a row: " << line;
      continue;
    }
    rows.push_back(
        {std::string(fields[0]), std::string(fields[2]), parse_double(fields[4]).value()});
  }
  return rows;
}

testing::AssertionResult mentions(const std::string& text, std::string_view phrase) {
  if (text.find(phrase) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << phrase << "' in:\n" << text;
}

void expect_long_loop(const Row& row) {
  EXPECT_NEAR(row.count(), kLongLoop, kLongLoop * kEstimateTolerance) << row.event;
}

void expect_refused(const Finished& finished, std::string_view cause) {
  EXPECT_EQ(finished.status, kOwnFailure);
  EXPECT_EQ(finished.out, "") << "the command ran";
  EXPECT_TRUE(mentions(finished.err, cause));
}

void set_paranoid_level(int level) {
  const std::string path = "/proc/sys/kernel/perf_event_paranoid";
  std::ofstream(path) << level;
  ASSERT_EQ(read_integer(path), level);
}

class Guest : public testing::Test {
  void SetUp() override {
    ASSERT_NE(std::getenv("FORGE_STAT_GUEST"), nullptr)
        << "These tests change sysctls and mounts. Run them with `scripts/test guest`.";
  }
};

using Pmu = Guest;
using Privilege = Guest;
using NoPmu = Guest;

TEST_F(Pmu, CountsAGroupLedByAToolEventAroundGzip) {
  const TempFolder folder;
  folder.write("file", read_file("/bin/busybox").value().substr(0, 400'000));
  const auto rows = count("<user_time,cycles,instructions>", {"gzip", "-k", folder / "file"});

  EXPECT_TRUE(file_exists(folder / "file.gz"));
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ((Words{rows[0].event, rows[1].event, rows[2].event}),
            (Words{"user_time", "cycles", "instructions"}));
  const double cycles = rows[1].count();
  EXPECT_GT(rows[2].count(), 4'000'000);
  EXPECT_NEAR(cycles / rows[2].count(), 2, 0.01);
  EXPECT_EQ(rows[1].percent_running, 100);
  // A cycle lasts a nanosecond, and gzip is nearly always in user mode.
  EXPECT_NEAR(rows[0].count() / cycles, 1, 0.25);
}

TEST_F(Pmu, ReadsExactlyNMoreForALoopLongerByN) {
  for (const char* events : {"instructions:u", "<user_time,cycles:u,instructions:u>"}) {
    const double base = count(events, loop(0)).at(split(events, ',').size() - 1).count();
    for (const std::uint64_t extra : {1, 1000, 12'345'677}) {
      const auto rows = count(events, loop(extra));
      ASSERT_FALSE(rows.empty());
      EXPECT_EQ(rows.back().count() - base, static_cast<double>(extra)) << events;
    }
  }
}

TEST_F(Pmu, KeepsAGroupThatFillsTheCountersWhole) {
  const std::string events = "{cycles:u," + instruction_group(6).substr(1);
  const auto rows = count(events, loop(1'000'000));
  ASSERT_EQ(rows.size(), 7U);
  for (const Row& row : rows) EXPECT_EQ(row.percent_running, 100);
  EXPECT_EQ(run({"--strict", "-e", events}, say_ran()).status, 0);
}

// Seven open together and then never run. Of twelve, the kernel refuses the eighth.
TEST_F(Pmu, EstimatesEveryMemberOfAGroupThatIsTooLarge) {
  for (const std::size_t members : {7, 12}) {
    SCOPED_TRACE(members);
    const auto rows = count(instruction_group(members), loop(kLongLoop));
    EXPECT_EQ(rows.size(), members);
    for (const Row& row : rows) expect_long_loop(row);
  }
}

TEST_F(Pmu, ReportsASplitAndRefusesItWhenStrict) {
  for (const std::size_t members : {7, 12}) {
    SCOPED_TRACE(members);
    const Finished lenient = run({"-e", instruction_group(members)}, say_ran());
    EXPECT_EQ(lenient.status, 0);
    EXPECT_EQ(lenient.out, "ran\n");
    EXPECT_TRUE(mentions(lenient.err, "split"));
    expect_refused(run({"--strict", "-e", instruction_group(members)}, say_ran()), "split");
  }
}

TEST_F(Pmu, ScalesThreeGroupsThatTakeTurns) {
  const std::string events = join(Words(3, instruction_group(4)), ",");
  const auto rows = count(events, loop(kLongLoop));
  EXPECT_EQ(rows.size(), 12U);
  for (const Row& row : rows) {
    expect_long_loop(row);
    EXPECT_NEAR(row.percent_running, 100.0 / 3, 5);
  }
  EXPECT_EQ(run({"--strict", "-e", events}, loop(kLongLoop / 10)).status, kOwnFailure);
}

TEST_F(Pmu, DoesNotCountAPinnedGroupThatDoesNotFit) {
  const auto rows = count(join(Words(2, instruction_group(4) + ":D"), ","), loop(kLongLoop));
  ASSERT_EQ(rows.size(), 8U);
  for (std::size_t member = 0; member < 4; ++member) {
    expect_long_loop(rows[member]);
    EXPECT_EQ(rows[member + 4].value, "<not counted>");
  }
}

TEST_F(Pmu, CountsTheSameUnderLibpfmSysfsAndRawNames) {
  const auto rows =
      count("{instructions:u,arm_ac57::INST_RETIRED:u,inst_retired:u,r8:u}", loop(kLongLoop));
  ASSERT_EQ(rows.size(), 4U);
  expect_long_loop(rows[0]);
  for (const Row& row : rows) EXPECT_EQ(row.value, rows[0].value) << row.event;
}

TEST_F(Privilege, CountsUserModeOnlyAndSaysSoAtParanoidLevel2) {
  set_paranoid_level(2);
  const auto rows = count("{cycles,instructions}", loop(kLongLoop), kNobody);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].event, "cycles:u");
  EXPECT_EQ(rows[1].event, "instructions:u");
  expect_long_loop(rows[1]);
}

TEST_F(Privilege, NamesTheSysctlThatRefusesEverythingAtLevel3) {
  set_paranoid_level(3);
  expect_refused(run({"-e", "instructions,task-clock"}, say_ran(), kNobody), "perf_event_paranoid");
}

TEST_F(Privilege, MountsTracefsWhenItIsMissing) {
  ASSERT_EQ(umount("/sys/kernel/tracing"), 0);
  const auto rows =
      count("syscalls:sys_enter_getppid", {sibling_program("workload"), "getppid", "321"});
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].value, "321");
}

TEST_F(NoPmu, MarksOnlyTheHardwareRowsAsNotSupported) {
  const auto rows = count("<user_time,cycles,task-clock,instructions>", loop(kLongLoop));
  ASSERT_EQ(rows.size(), 4U);
  EXPECT_NEAR(rows[0].count(), 2.0 * kLongLoop, 0.2 * kLongLoop);
  EXPECT_EQ(rows[1].value, "<not supported>");
  EXPECT_NEAR(rows[2].count(), 2e-6 * kLongLoop, 0.2e-6 * kLongLoop);
  EXPECT_EQ(rows[3].value, "<not supported>");
}

TEST_F(NoPmu, GivesTheReason) {
  const Finished finished = run({"-e", "cycles,task-clock"}, say_ran());
  EXPECT_EQ(finished.status, 0);
  EXPECT_TRUE(mentions(finished.err, "<not supported>"));
  EXPECT_TRUE(mentions(finished.err, "no PMU"));
  expect_refused(run({"--strict", "-e", "cycles,task-clock"}, say_ran()), "no PMU");
}

}  // namespace
}  // namespace forge_stat::impl
