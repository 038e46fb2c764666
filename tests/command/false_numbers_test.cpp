// Sources that cannot be read, tasks that were not meant, and estimates.

#include <sys/resource.h>
#include <sys/stat.h>

#include <list>

#include "command/cgroup.hpp"
#include "command/exported.hpp"

namespace forge_stat {
namespace {

using Sources = ExportingTest;
using Tasks = ExportingTest;
using Estimates = ExportingTest;

TEST_F(Sources, TheProcOfAnotherPidNamespaceIsNotRead) {
  if (run_program({.argv = {"unshare", "-pf", "true"}}).status != 0)
    GTEST_SKIP() << "No pid namespace can be made here.";
  const auto run = [&](const std::string& options) {
    Program program = exporting(options, workload("user 100 usage"));
    program.argv = Words{"unshare", "-pf"} + program.argv;
    return run_program(program);
  };
  EXPECT_EQ(run("-i -e user_time").status, 0);
  EXPECT_EQ(row(0)["status"], "not_counted");
  EXPECT_TRUE(mentions(row(0)["reason"].dump(), "another pid namespace"));
  expect_refused(run("-p 1 -e faults"), "another pid namespace");

  // A whole command needs no /proc.
  const Finished whole = run("--strict -e user_time,faults");
  EXPECT_EQ(whole.status, 0) << whole.err;
  EXPECT_NEAR(ms(0), usages_in(whole.out).at(0).user_ms, 10);
}

TEST_F(Sources, ARemovedCgroupHasNoTimes) {
  REQUIRE_ROOT("count cgroups");
  const Cgroup cgroup("removed");
  if (!cgroup.exists()) GTEST_SKIP() << "No version 2 cgroup can be made here.";
  run_program(exporting("-a -e task-clock,user_time -G " + cgroup.name(),
                        {"sh", "-c", cgroup.running("user 100") + "rmdir " + cgroup.path()}));
  EXPECT_GT(ms(0), 95);
  EXPECT_EQ(row(1)["status"], "not_counted");
  EXPECT_TRUE(mentions(row(1)["reason"].dump(), "removed"));
}

TEST_F(Sources, ASetuidExecIsSeenAmongManyProcesses) {
  REQUIRE_ROOT("make a setuid program for another user");
  folder.write("setuid", read_file(sibling_program("workload")).value());
  ASSERT_EQ(chown((folder / "setuid").c_str(), kNobody.uid, kNobody.gid), 0);
  ASSERT_EQ(chmod((folder / "setuid").c_str(), 04755), 0);
  run_program(exporting("-e faults", {folder / "setuid"}));
  if (row(0)["status"] == "counted")
    GTEST_SKIP() << "A setuid program does not stop the counting here.";

  std::list<RunningProgram> idle;
  std::string pids;
  while (idle.size() < 20)
    pids += fmt::format("{},", idle.emplace_back(Program{.argv = workload("await")}).pid());
  for (const bool per_thread : {false, true}) {
    RunningProgram target(
        {.argv = {"sh", "-c",
                  "echo; read _; exec " + folder / "setuid" + " faults 500 say done await"}});
    target.read_line();
    RunningProgram run(exporting(
        fmt::format("-e faults -p {}{}{}", pids, target.pid(), per_thread ? " --per-thread" : ""),
        workload("say attached await")));
    run.read_line();
    target.write_input("\n");
    target.read_line();
    run.close_input();
    run.wait();
    const nlohmann::json counts = document()["counts"];
    ASSERT_EQ(counts.size(), per_thread ? 21U : 1U);
    for (const nlohmann::json& count : counts) {
      const bool is_cut = !per_thread || count["id"] == fmt::format("sh-{}", target.pid());
      EXPECT_EQ(count["status"], is_cut ? "not_counted" : "counted");
    }
  }
}

// The stranger becomes an orphan, works and exits, all while the command waits for it.
TEST_F(Tasks, AStrangersOrphanIsNotAdoptedButTheCommandsIs) {
  const std::string stranger = "mkfifo go done; (read _ <go; (" + workload_line("user 200") +
                               "; echo >done) &) & exec \"$@\"";
  const std::string command =
      "echo >go; read _ <done; (" + workload_line("user 60") + " &) | cat; sleep 0.05; exit 3";
  const Finished finished = run_program(
      in_shell(stranger, exporting("-e task-clock,user_time,system_time", {"sh", "-c", command})));
  EXPECT_EQ(finished.status, 3) << finished.err;
  EXPECT_GT(ms(0), 55);
  EXPECT_NEAR(ms(1) + ms(2), 65, 25);
  EXPECT_EQ(codes(), "");
}

TEST_F(Tasks, ACommandBesideStrangersStillGetsSignalsAndLimits) {
  const std::string stranger = "sleep 60 >/dev/null 2>&1 & exec \"$@\"";
  RunningProgram run(in_shell(stranger, exporting("-e faults", workload("say ready sleep 60000"))));
  run.read_line();
  run.signal(SIGTERM);
  EXPECT_EQ(run.wait().status, 128 + SIGTERM);
  EXPECT_EQ(run_program(
                in_shell(stranger, exporting("--timeout 150 -e user_time", workload("user 60000"))))
                .status,
            0);
  EXPECT_GT(ms(0), 0);
  const Words kill_parent{"sh", "-c", "p=$PPID; (kill -TERM $p); exec sleep 50"};
  EXPECT_EQ(run_program(in_shell(stranger, exporting("-e faults", kill_parent))).status,
            128 + SIGTERM);
  folder.write("broken", "#!/no/such/shell\n");
  chmod((folder / "broken").c_str(), 0755);
  EXPECT_EQ(run_program(in_shell(stranger, exporting("-e faults", {"./broken"}))).status, 127);
}

TEST_F(Tasks, ADaemonIsNamedAndStaysOutOfLaterRuns) {
  const Finished finished = run_program(
      exporting("-r 2 -e user_time", workload("orphan [ name daemon user 400 ] sleep 100")));
  EXPECT_TRUE(mentions(finished.err, "'daemon' outlived the command"));
  for (const nlohmann::json& run : row(0).at("runs").get<std::vector<nlohmann::json>>()) {
    EXPECT_LT(run.get<double>(), document()["elapsed_ns"].get<double>() * 1.5);
  }
  run_program(exporting("-e user_time", workload("children 1 [ user 1 ]")));
  EXPECT_EQ(codes(), "");
}

TEST_F(Tasks, ExistingChildrenAreCountedOnRequestAndOtherwiseNamed) {
  const Oracle oracle = Oracle::of();
  for (const bool children : {false, true}) {
    RunningProgram target({.argv = workload("children 1 [ children 1 [ user 50 say ready await" +
                                            oracle.times(30) + "user 80 say done await ] ]")});
    target.read_line();
    RunningProgram run(exporting(fmt::format("-e {},user_time,system_time -p {}{}", oracle.event,
                                             target.pid(), children ? " --children" : ""),
                                 workload("say attached await")));
    run.read_line();
    target.write_input("\n");
    target.read_line();
    run.close_input();
    const Finished finished = run.wait();
    EXPECT_EQ(row(0)["value"], children ? 30 : 0);
    EXPECT_NEAR(ms(1) + ms(2), children ? 80 : 0, 12);
    EXPECT_TRUE(mentions(finished.err, children ? "with its descendants" : "add --children"));
    EXPECT_EQ(document()["scope"].size(), children ? 2U : 1U);
  }
  expect_refused(run_stat("--children", "say ran"), "needs -p");
}

TEST_F(Tasks, WeAreNotAmongTheChildrenOfOurOwnShell) {
  for (const std::string flag : {"", "--children"}) {
    // The shell must have begun to wait for us, or it does some work of its own.
    const std::string script = fmt::format(
        "(until grep -q '^State:.S' /proc/$$/status; do :; done; "
        "exec \"$@\" -p $$ {} -- {}); true",
        flag, workload_line("faults 5000 user 60"));
    run_program(in_shell(script, exporting("-e faults,user_time", {})));
    EXPECT_EQ(row(0)["value"], 0);
    EXPECT_EQ(row(1)["value"], 0);
    EXPECT_EQ(codes(), "");
  }
}

Program with_control(const Program& program) {
  return in_shell("rm -f ctl ack; mkfifo ctl ack; exec \"$@\" 8<>ctl 9<>ack", program);
}

constexpr const char* kBothTimes = "-D -1 --control fd:8,9 -e user_time,system_time";

// The clock of a process that is still on its CPU can be a tick behind, so some attempts may miss.
TEST_F(Estimates, AShortWindowHasAnExactSumAndAMarkedSplit) {
  int exact = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    run_program(with_control(exporting(
        kBothTimes, workload("user 17 control 8 9 enable user 4 control 8 9 disable user 9"))));
    EXPECT_EQ(row(0)["resolution_ns"], 10'000'000);
    exact += std::abs(ms(0) + ms(1) - 4.5) < 1 ? 1 : 0;
  }
  EXPECT_GT(exact, 0);
}

TEST_F(Estimates, ShortWindowsAreNotDividedByWhatCameBefore) {
  const std::string windows = "repeat 100 [ control 8 9 enable user 3 control 8 9 disable ]";
  run_program(with_control(exporting(kBothTimes, workload("system 900 " + windows))));
  EXPECT_GT(ms(0), 2 * ms(1));
  EXPECT_EQ(row(1)["resolution_ns"], 100'000'000);
}

TEST_F(Estimates, ATimeInWholeTicksIsMarkedWhileItIsSmall) {
  const Finished brief =
      run_program(exporting("-i -e user_time -M twice=2*user_time", workload("user 3")));
  EXPECT_TRUE(mentions(brief.err, "(resolution 10 ms)"));
  EXPECT_TRUE(mentions(brief.err, "twice (approx)"));
  EXPECT_EQ(row(0)["resolution_ns"], 10'000'000);
  // A window of a few ticks says nothing at all.
  EXPECT_TRUE(
      mentions(codes(), document()["elapsed_ns"] < 40'000'000 ? "!coarse_time" : "coarse_time"));
  run_program(exporting("-i -e user_time", workload("user 150")));
  EXPECT_EQ(codes(), "");
}

TEST_F(Estimates, AClockIsNotSaidToBeLimitedToUserMode) {
  REQUIRE_PARANOID_LEVEL_2();
  const Finished finished = run_stat("-e task-clock,faults", "system 50", ordinary_user());
  EXPECT_TRUE(mentions(finished.err, "'task-clock:u' counts time in both user and kernel mode"));
  EXPECT_TRUE(mentions(finished.err, "note: 'faults:u' limited to user mode"));
  EXPECT_GT(
      forge_stat::count(std::string("-e task-clock"), "system 50", ordinary_user()).at(0).ms(), 45);
}

TEST_F(Estimates, ABreakpointThatCannotFireGetsAWarning) {
  run_program(exporting("-e mem:0x1129:x:u", workload("store 1")));
  EXPECT_EQ(codes(), "!address_never_mapped");
  // The workload is position-independent, and larger than this.
  run_program(exporting("-e mem:0x20000:x:u", workload("store 1")));
  EXPECT_EQ(codes(), "!address_is_offset");
  expect_refused(run_stat("--strict -e mem:0x20000:x:u", "say ran"), "-no-pie");
  EXPECT_EQ(forge_stat::count(std::string("--strict -e ") + kStores, "store 7").at(0).value, "7");
}

TEST_F(Estimates, TheTypeOfCoreCpuExistsEverywhere) {
  EXPECT_EQ(forge_stat::count(std::string("--cputype=cpu -e ") + kStores, "store 7").at(0).value,
            "7");
}

}  // namespace
}  // namespace forge_stat
