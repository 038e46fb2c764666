// The real forge-stat on QEMU's cortex-a57, which has one cycle counter and six general ones, and
// takes exactly two cycles an instruction. scripts/test runs NoPmu and Hotplug in boots of their
// own.

#include <gtest/gtest.h>
#include <sys/mount.h>

#include <map>

#include "command/driver.hpp"
#include "guest/guest.hpp"

namespace forge_stat {
namespace {

// 0.4 s of the guest's time, which is a hundred turns of the multiplexer.
constexpr std::uint64_t kLongLoop = 200'000'000;
constexpr double kEstimateTolerance = 0.03;

Words loop(std::uint64_t instructions) {
  return {sibling_program("workload"), "loop", fmt::format("{:012}", instructions)};
}

Words say_ran() { return {sibling_program("workload"), "say", "ran"}; }

std::string instruction_group(std::size_t members) {
  return "{" + join(Words(members, "instructions:u"), ",") + "}";
}

Finished run(const Words& options, const Words& command, std::optional<User> user = {}) {
  return run_program(stat_program(options + Words{"--"} + command, user));
}

CsvRows count_of(const std::string& events, const Words& command, std::optional<User> user = {}) {
  return rows_of(run({"-x,", "-e", events}, command, user));
}

void expect_long_loop(const CsvRow& row) {
  EXPECT_NEAR(row.count(), kLongLoop, kLongLoop * kEstimateTolerance) << row.event;
}

class Pmu : public Guest {
 protected:
  // At about one random address in a hundred, a program takes two more instructions.
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(Guest::SetUp());
    set_sysctl("randomize_va_space", 0);
  }
};

using Privilege = Guest;
using NoPmu = Guest;

TEST_F(Pmu, NoMultiplexCountsTwelveEventsExactlyInTwoPasses) {
  const double alone = count_of("instructions:u", loop(20'000'000)).at(0).count();
  EXPECT_NEAR(alone, 20'000'000, 100'000);
  for (const std::string& events :
       {join(Words(12, "instructions:u"), ","), instruction_group(12)}) {
    const CsvRows rows = rows_of(run({"-x,", "--no-multiplex", "-e", events}, loop(20'000'000)));
    EXPECT_EQ(values(rows), Words(12, fmt::format("{:.0f}", alone)));
    EXPECT_EQ(column(rows, &CsvRow::percent), Words(12, "100.00"));
    EXPECT_EQ(run({"--no-multiplex", "-e", events}, say_ran()).out, "ran\nran\n");
  }
}

TEST_F(Pmu, DividesInstructionsAmongProcessesOrSaysThatItCannot) {
  const Words steps = words_of(
      "children 3 [ name small loop 1000000 ] children 1 [ name large loop 20000000 ] loop "
      "5000000");
  const Finished finished = run({"-x,", "--per-comm", "-e", "instructions:u"},
                                Words{sibling_program("workload")} + steps);
  std::map<std::string, double> counts;
  for (const std::string& line : lines_of(finished.err)) {
    const auto cells = split(line, ',');
    counts[std::string(cells.at(0))] = parse_double(cells.at(1)).value_or(-1);
  }
  // These kernels may not report a task's counts, and then no row may claim a part.
  if (counts.contains("(could not be divided)")) {
    EXPECT_EQ(counts.size(), 1U) << finished.err;
    EXPECT_NEAR(counts.begin()->second, 28'000'000, 200'000);
    return;
  }
  EXPECT_EQ(counts.size(), 3U) << finished.err;
  EXPECT_NEAR(counts["small"], 3'000'000, 30'000);
  EXPECT_NEAR(counts["large"], 20'000'000, 10'000);
  EXPECT_NEAR(counts["workload"], 5'000'000, 200'000);
}

TEST_F(Pmu, ComparesInstructionsAndAMetricInPasses) {
  const Finished finished = run_program(
      stat_program({"compare", "-r2", "--no-multiplex", "-e", instruction_group(6), "-M",
                    "ipc=instructions:uH/cycles:u", "--fail-if", "instructions:u>+9%",
                    join(loop(100'000'000), " "), join(loop(110'000'000), " ")}));
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(mentions(finished.out, "cycles:u (pass 2)"));
  EXPECT_TRUE(mentions(finished.err, "'instructions:u' is +10.0% (+10.0% … +10.0%)"));
}

TEST_F(Pmu, SamplesCyclesOncePerPeriod) {
  const Finished finished =
      run({"-e", "instructions:u", "--trace", "cycles/period=1000000/u"}, loop(20'000'000));
  EXPECT_EQ(finished.status, 0);
  // Twice the loop, and less than one period to start the program.
  const std::size_t summary = finished.err.find("Trace summary: ");
  ASSERT_NE(summary, std::string::npos) << finished.err;
  EXPECT_NEAR(std::stod(words_of(finished.err.substr(summary)).at(2)), 40, 4) << finished.err;
  EXPECT_TRUE(mentions(finished.err, "and 0 lost"));
}

TEST_F(Pmu, CountsAGroupLedByAToolEventAroundGzip) {
  const TempFolder folder;
  folder.write("file", read_file("/bin/busybox").value().substr(0, 400'000));
  const auto rows = count_of("<user_time,cycles,instructions>", {"gzip", "-k", folder / "file"});

  EXPECT_TRUE(file_exists(folder / "file.gz"));
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ((Words{rows[0].event, rows[1].event, rows[2].event}),
            (Words{"user_time", "cycles", "instructions"}));
  const double cycles = rows[1].count();
  EXPECT_GT(rows[2].count(), 4'000'000);
  EXPECT_NEAR(cycles / rows[2].count(), 2, 0.01);
  EXPECT_EQ(rows[1].percent, "100.00");
  // A cycle lasts a nanosecond, and gzip is nearly always in user mode.
  EXPECT_NEAR(rows[0].count() / cycles, 1, 0.25);
}

TEST_F(Pmu, ReadsExactlyNMoreForALoopLongerByN) {
  for (const char* events : {"instructions:u", "<user_time,cycles:u,instructions:u>"}) {
    const double base = count_of(events, loop(0)).at(split(events, ',').size() - 1).count();
    for (const std::uint64_t extra : {1, 1000, 12'345'677}) {
      const auto rows = count_of(events, loop(extra));
      ASSERT_FALSE(rows.empty());
      EXPECT_EQ(rows.back().count() - base, static_cast<double>(extra)) << events;
    }
  }
}

TEST_F(Pmu, ListsOnlyTheHardwareEventsThatOpen) {
  Words names = lines_of(run_program(stat_program(Words{"list", "--names", "hw"})).out);
  std::sort(names.begin(), names.end());
  EXPECT_EQ(names, (Words{"cpu-cycles", "cycles", "instructions"}));
}

TEST_F(Pmu, ComputesInstructionsPerCycle) {
  EXPECT_EQ(run({"-x,", "--all-user", "--metric-only", "-M", "IPC,CPI"}, loop(kLongLoop)).err,
            "IPC,CPI\n0.500,2.000\n");
}

TEST_F(Privilege, GivesEveryThreadOfTheMachineARow) {
  const CsvRows rows =
      rows_of(run({"-x,", "-a", "--per-thread", "-e", "task-clock"}, say_ran()), 1);
  ASSERT_GT(rows.size(), 10U);
  EXPECT_EQ(rows[0].before, Words{"init-1"});
  EXPECT_EQ(rows[1].before, Words{"kthreadd-2"});
}

TEST_F(Pmu, KeepsAGroupThatFillsTheCountersWhole) {
  const std::string events = "{cycles:u," + instruction_group(6).substr(1);
  const auto rows = count_of(events, loop(1'000'000));
  ASSERT_EQ(rows.size(), 7U);
  for (const CsvRow& row : rows) EXPECT_EQ(row.percent, "100.00");
  EXPECT_EQ(run({"--strict", "-e", events}, say_ran()).status, 0);
}

// Seven open together and then never run. Of twelve, the kernel refuses the eighth.
TEST_F(Pmu, EstimatesEveryMemberOfAGroupThatIsTooLarge) {
  for (const std::size_t members : {7, 12}) {
    SCOPED_TRACE(members);
    const auto rows = count_of(instruction_group(members), loop(kLongLoop));
    EXPECT_EQ(rows.size(), members);
    for (const CsvRow& row : rows) expect_long_loop(row);
  }
}

TEST_F(Pmu, ReportsASplitAndRefusesItWhenStrict) {
  for (const std::size_t members : {7, 12}) {
    SCOPED_TRACE(members);
    const Finished skip_inaccessible = run({"-e", instruction_group(members)}, say_ran());
    EXPECT_EQ(skip_inaccessible.status, 0);
    EXPECT_EQ(skip_inaccessible.out, "ran\n");
    EXPECT_TRUE(mentions(skip_inaccessible.err, "split"));
    expect_refused(run({"--strict", "-e", instruction_group(members)}, say_ran()), "split");
  }
}

TEST_F(Pmu, ScalesThreeGroupsThatTakeTurns) {
  const std::string events = join(Words(3, instruction_group(4)), ",");
  const auto rows = count_of(events, loop(kLongLoop));
  EXPECT_EQ(rows.size(), 12U);
  for (const CsvRow& row : rows) {
    expect_long_loop(row);
    EXPECT_NEAR(std::stod(row.percent), 100.0 / 3, 5);
  }
  EXPECT_EQ(run({"--strict", "-e", events}, loop(kLongLoop / 10)).status, kOwnFailure);
}

TEST_F(Pmu, DoesNotCountAPinnedGroupThatDoesNotFit) {
  const auto rows = count_of(join(Words(2, instruction_group(4) + ":D"), ","), loop(kLongLoop));
  ASSERT_EQ(rows.size(), 8U);
  for (std::size_t member = 0; member < 4; ++member) {
    expect_long_loop(rows[member]);
    EXPECT_EQ(rows[member + 4].value, "<not counted>");
  }
}

TEST_F(Pmu, CountsTheSameUnderLibpfmSysfsAndRawNames) {
  const auto rows =
      count_of("{instructions:u,arm_ac57::INST_RETIRED:u,inst_retired:u,r8:u}", loop(kLongLoop));
  ASSERT_EQ(rows.size(), 4U);
  expect_long_loop(rows[0]);
  for (const CsvRow& row : rows) EXPECT_EQ(row.value, rows[0].value) << row.event;
}

// QEMU counts only events that sysfs and libpfm4 name too, so both are hidden. scripts/guest puts
// the tables under the program's prefix.
TEST_F(Pmu, CountsANameFromTheCortexA57Table) {
  const auto without_aliases = [](const char* tables) {
    Program program =
        in_shell(R"(mount -t tmpfs none /sys/bus/event_source/devices/armv8*/events && exec "$@")",
                 stat_program(Words{"-x,", "-e", "{instructions:u,INST_RETIRED:u}", "--"} +
                              loop(kLongLoop)));
    program.argv = Words{"unshare", "-m"} + program.argv;
    program.environment = {"LIBPFM_FORCE_PMU=perf", tables};
    return run_program(program);
  };
  const CsvRows rows = rows_of(without_aliases("FORGE_STAT_TABLES"));
  ASSERT_EQ(rows.size(), 2U);
  expect_long_loop(rows[1]);
  EXPECT_EQ(rows[1].value, rows[0].value);
  EXPECT_TRUE(mentions(without_aliases("FORGE_STAT_TABLES=/none").err, "unknown event"));
}

TEST_F(Pmu, ATablesEventThatTheCpuLacksIsNotZero) {
  EXPECT_EQ(count_of("l1d_cache_refill,instructions", loop(1000)).at(0).value, kNotSupported);
}

TEST_F(Privilege, CountsUserModeOnlyAndSaysSoAtParanoidLevel2) {
  set_sysctl("perf_event_paranoid", 2);
  const auto rows = count_of("{cycles,instructions}", loop(kLongLoop), kNobody);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].event, "cycles:u");
  EXPECT_EQ(rows[1].event, "instructions:u");
  expect_long_loop(rows[1]);
}

TEST_F(Privilege, NamesTheSysctlThatRefusesEverythingAtLevel3) {
  set_sysctl("perf_event_paranoid", 3);
  expect_refused(run({"-e", "instructions,task-clock"}, say_ran(), kNobody), "perf_event_paranoid");
}

TEST_F(Privilege, MountsTracefsWhenItIsMissing) {
  ASSERT_EQ(umount("/sys/kernel/tracing"), 0);
  const auto rows =
      count_of("syscalls:sys_enter_getppid", {sibling_program("workload"), "getppid", "321"});
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].value, "321");
}

TEST_F(NoPmu, MarksOnlyTheHardwareRowsAsNotSupported) {
  const auto rows = count_of("<user_time,cycles,task-clock,instructions>", loop(kLongLoop));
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

using Hotplug = Guest;

TEST_F(Hotplug, ACpuThatWentOfflineHasNoCounts) {
  const std::string script =
      "f=/sys/devices/system/cpu/cpu1/online; echo 0 >$f; echo 1 >$f; sleep 1";
  const CsvRows rows =
      rows_of(run({"-x,", "-a", "-A", "-e", "{cpu-clock,faults},cs"}, {"sh", "-c", script}), 1);
  ASSERT_EQ(rows.size(), 6U);
  for (const CsvRow& row : rows)
    EXPECT_EQ(row.value == kNotCounted, row.before[0] == "CPU1") << row.event;
}

}  // namespace
}  // namespace forge_stat
