// What is counted around a command, against what the workload is known to do.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>

#include "command/driver.hpp"

namespace forge_stat {
namespace {

using Counting = CommandTest;

void expect_every_order_right(const std::optional<User>& user) {
  const Oracle oracle = Oracle::of(user);
  Words members{"user_time", kUnsupported, oracle.event, "task-clock:u"};
  std::sort(members.begin(), members.end());
  do {
    const std::string group = "<" + join(members, ",") + ">";
    SCOPED_TRACE(group);
    const Finished finished =
        run_stat("-x, -e " + group, oracle.times(123) + "user 60 usage", user);
    const CsvRows rows = rows_of(finished);
    ASSERT_EQ(column(rows, &CsvRow::event), members);
    for (const CsvRow& row : rows) {
      EXPECT_EQ(row.percent, "100.00");
      if (row.event == kUnsupported) {
        EXPECT_EQ(row.value, kNotSupported);
      } else if (row.event == oracle.event) {
        EXPECT_EQ(row.value, "123");
      } else if (row.event == "user_time") {
        EXPECT_NEAR(row.ms(), usages_in(finished.out).at(0).user_ms, 10);
      } else {
        EXPECT_GT(row.ms(), 55);
      }
    }
  } while (std::next_permutation(members.begin(), members.end()));
}

TEST_F(Counting, IsExactForEveryOrderOfAGroupAsRoot) {
  REQUIRE_ROOT("count tracepoints");
  expect_every_order_right({});
}

TEST_F(Counting, IsExactForEveryOrderOfAGroupWithoutPrivilege) {
  REQUIRE_PARANOID_LEVEL_2();
  expect_every_order_right(ordinary_user());
}

TEST_F(Counting, GivesTheTimesThatTheCommandItselfSees) {
  const Finished finished = run_stat("-x, -e {system_time,user_time,duration_time}",
                                     "user 140 system 70 sleep 100 usage");
  const CsvRows rows = rows_of(finished);
  const Times own = usages_in(finished.out).at(0);
  EXPECT_NEAR(rows.at(0).ms(), own.system_ms, 15);
  EXPECT_NEAR(rows.at(1).ms(), own.user_ms, 15);
  EXPECT_NEAR(rows[0].ms() + rows[1].ms(), 210, 15);
  EXPECT_GE(rows.at(2).ms(), 310);
}

TEST_F(Counting, LeavesOutOurOwnSystemCalls) {
  REQUIRE_ROOT("count tracepoints");
  // Our child makes all three just before the command begins, and the command makes none.
  const CsvRows rows = count(
      "-e {user_time,syscalls:sys_enter_execve,syscalls:sys_enter_getrusage,"
      "syscalls:sys_enter_read,syscalls:sys_exit_execve}",
      "");
  ASSERT_EQ(rows.size(), 5U);
  EXPECT_EQ(values({rows.begin() + 1, rows.end()}), (Words{"0", "0", "0", "1"}));
}

TEST_F(Counting, FallsBackToUserModeAndNeverPrintsAFalseZero) {
  REQUIRE_PARANOID_LEVEL_2();
  const std::string events = "-e {user_time,faults,cs,migrations}";
  const CsvRows idle = count(events, "faults 0000 naps 000", ordinary_user());
  const CsvRows rows = count(events, "faults 1000 naps 200", ordinary_user());
  ASSERT_EQ(column(rows, &CsvRow::event), (Words{"user_time", "faults:u", "cs", "migrations"}));
  // Where the stack and the heap begin is random, and moves a few faults.
  EXPECT_NEAR(rows[1].count() - idle.at(1).count(), 1000, 8);
  EXPECT_GE(rows[2].count(), 200);
  EXPECT_LT(rows[2].count(), 400);
  EXPECT_EQ(rows[3].value, kNotSupported);

  const Finished text = run_stat(events, "", ordinary_user());
  EXPECT_TRUE(mentions(text.err, "rusage"));
  EXPECT_TRUE(mentions(text.err, "perf_event_paranoid is 2"));
  expect_refused(run_stat("-a -e faults", "say ran", ordinary_user()), "perf_event_paranoid=0");
}

TEST_F(Counting, FollowsThreadsAndChildrenUnlessToldNotTo) {
  const Oracle oracle = Oracle::of();
  const std::string events = fmt::format("-e <user_time,{}>", oracle.event);
  const std::string steps =
      fmt::format("{} user 50 threads 1 [ {} user 80 ] children 1 [ {} user 80 ]", oracle.times(1),
                  oracle.times(20), oracle.times(300));
  const CsvRows all = count(events, steps);
  EXPECT_NEAR(all.at(0).ms(), 210, kSlackMs);
  EXPECT_EQ(all.at(1).value, "321");
  const CsvRows own = count("-i " + events, steps);
  EXPECT_NEAR(own.at(0).ms(), 50, kSlackMs);
  EXPECT_EQ(own.at(1).value, "1");
}

TEST_F(Counting, GivesThePeakMemoryOfTheLargestProcess) {
  constexpr double kMib = 1 << 20;
  const CsvRow peak = count("-e max_rss", "children 2 [ rss 40 ]").at(0);
  EXPECT_EQ(peak.unit, "bytes");
  EXPECT_NEAR(peak.count(), 42 * kMib, 4 * kMib);
  EXPECT_LT(count("-e max_rss", "").at(0).count(), 8 * kMib);
  // With that many events, forge-stat is larger than the command, and the kernel gives our size.
  std::string many = "-e max_rss";
  for (int i = 0; i < 8000; ++i) many += ",duration_time";
  EXPECT_EQ(count(many, "").at(0).value, kNotCounted);
  EXPECT_EQ(count("-D 1 -e max_rss", "sleep 20").at(0).value, kNotSupported);
}

TEST_F(Counting, IncludesOrphansWhetherTheyHaveEndedOrNot) {
  for (const char* ending : {"", "sleep 60000"}) {
    SCOPED_TRACE(ending);
    RunningProgram run(stat_program("-x, -e user_time",
                                    fmt::format("orphan [ user 120 say done {} ] await", ending)));
    run.read_line();
    run.close_input();
    EXPECT_NEAR(rows_of(run.wait()).at(0).ms(), 120, kSlackMs);
  }
}

TEST_F(Counting, FiltersATracepoint) {
  REQUIRE_ROOT("count tracepoints");
  const std::string writes = "-e syscalls:sys_enter_write ";
  EXPECT_EQ(values(count(writes + "--filter count==4 " + writes, "say abc say abcdef say xyz")),
            (Words{"2", "3"}));
  expect_refused(run_stat(writes + "--filter no_field==1", "say ran"), "no_field==1");
}

TEST_F(Counting, SeparatesUserModeFromKernelMode) {
  REQUIRE_ROOT("count in kernel mode");
  const std::string steps = "faults 1000 naps 50";
  const CsvRows user = count("--all-user -e faults", steps);
  const CsvRows kernel = count("--all-kernel -e faults,cs", steps);
  EXPECT_GE(user.at(0).count(), 1000);
  EXPECT_LT(kernel.at(0).count(), 100);
  EXPECT_GE(kernel.at(1).count(), 50);
}

TEST_F(Counting, DoesNotCountWhatASetuidProgramCutShort) {
  REQUIRE_ROOT("make a program that runs as another user");
  struct statvfs mount{};
  if (statvfs(folder.path().c_str(), &mount) != 0 || (mount.f_flag & ST_NOSUID) != 0 ||
      prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
      read_integer("/proc/sys/fs/suid_dumpable") == 1) {
    GTEST_SKIP() << "A setuid program does not stop the counting here.";
  }
  constexpr uid_t kThirdUser = 65533;
  const std::string program = folder / "setuid";
  folder.write("setuid", read_file(sibling_program("workload")).value());
  ASSERT_EQ(chown(program.c_str(), kThirdUser, kThirdUser), 0);
  ASSERT_EQ(chmod(program.c_str(), 04755), 0);

  std::vector<std::optional<User>> users{std::nullopt};
  if (paranoid_level() <= 2) users.emplace_back(kNobody);
  for (const auto& user : users) {
    for (const Words& way : {Words{}, Words{"env"}, Words{"sh", "-c", "\"$@\"; true", "sh"}}) {
      SCOPED_TRACE(join(way, " ") + (user ? " as nobody" : " as root"));
      const Words command = way + Words{program, "user", "150"};
      const Finished finished =
          run_program(stat_program(words_of("-x, --log-fd 1 -e faults,user_time") + command, user));
      const CsvRows rows = parse_csv(finished.out);
      EXPECT_EQ(rows.at(0).value, kNotCounted);
      EXPECT_NEAR(rows.at(1).ms(), 150, kSlackMs);
      EXPECT_TRUE(mentions(finished.err, "setuid"));
    }
  }
  expect_refused(run_program(stat_program({"--strict", "-e", "faults", program, "say", "ran"})),
                 "setuid");
}

void forbid_perf_event_open() {
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{steps.size(), steps.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

TEST_F(Counting, NamesSeccompAsTheBlockerAndStillGivesToolEvents) {
  Program blocked = stat_program("-e faults", "say ran");
  blocked.before_exec = forbid_perf_event_open;
  expect_refused(run_program(blocked), "seccomp");

  blocked.argv = stat_program("-x, --log-fd 1 -e {faults,user_time}", "user 80").argv;
  const Finished finished = run_program(blocked);
  const CsvRows rows = parse_csv(finished.out);
  EXPECT_EQ(rows.at(0).value, kNotSupported);
  EXPECT_NEAR(rows.at(1).ms(), 80, kSlackMs);
  EXPECT_TRUE(mentions(finished.err, "seccomp"));
}

TEST_F(Counting, StrictRefusesAnUnsupportedEventBeforeTheCommandRuns) {
  expect_refused(run_stat(fmt::format("--strict -e faults:u,{}", kUnsupported), "say ran"),
                 kUnsupported);
  EXPECT_EQ(run_stat("--strict -e {user_time,faults:u}", "exit 3").status, 3);
}

TEST_F(Counting, ExplainShowsThePlanAndRunsNothing) {
  const Finished finished =
      run_stat(fmt::format("--explain -e <user_time,{},faults:u,task-clock:u>", kUnsupported),
               "say sentinel");
  EXPECT_EQ(finished.status, 0);
  for (const char* part : {"leader faults:u", "member task-clock:u", "user_time", kUnsupported}) {
    EXPECT_TRUE(mentions(finished.out, part));
  }
  EXPECT_FALSE(mentions(finished.out, "sentinel"));
}

TEST_F(Counting, RepeatsGiveTheMeanAndItsSpread) {
  const Oracle oracle = Oracle::of();
  // The runs count 100, 200 and 300: the standard error of their mean is 28.87% of it.
  folder.write("n", "100");
  Program program =
      stat_program(words_of("-x, -S -r 3 -e " + oracle.event) +
                   Words{"--pre", "echo pre", "--post", "echo post; echo $(($(cat n) + 100)) >n",
                         "sh", "-c", "echo run; exec " + workload_line(oracle.step + " $(cat n)")});
  // A shell asks for its parent as it starts.
  const bool shell_adds_one = oracle.event == kGetppid;
  if (shell_adds_one) folder.write("n", "99");
  program.folder = folder.path();
  const Finished finished = run_program(program);
  const CsvRow row = rows_of(finished, 0, 1).at(0);
  EXPECT_NEAR(row.count(), 200, shell_adds_one ? 2 : 0);
  EXPECT_NEAR(std::stod(row.after.at(0)), 28.87, 0.3);
  EXPECT_EQ(finished.out, "pre\nrun\npost\npre\nrun\npost\npre\nrun\npost\n");
}

TEST_F(Counting, TableListsEachRunAndNullCountsNothing) {
  const Finished finished = run_stat("-n -r 3 --table", "sleep 20");
  EXPECT_TRUE(mentions(finished.err, "(3 runs)"));
  EXPECT_FALSE(mentions(finished.err, "task-clock"));
  int runs = 0;
  for (const std::string& line : lines_of(finished.err)) {
    if (!line.ends_with('#')) continue;
    ++runs;
    EXPECT_GE(std::stod(line), 0.02);
  }
  EXPECT_EQ(runs, 3);
}

TEST_F(Counting, AHookMayBuildTheProgram) {
  const std::string program = folder / "built";
  const std::string build = fmt::format("echo 'echo ran' > {0} && chmod +x {0}", program);
  const Finished finished = run_program(stat_program(Words{"-n", "--pre", build, program}));
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.out, "ran\n");
}

TEST_F(Counting, TablesRunsThatEndedBeforeCountingBegan) {
  const Finished finished = run_stat("-r 2 -D 60000 --table -e faults", "say ran");
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_TRUE(mentions(finished.err, kNotCounted));
}

TEST_F(Counting, EvaluatesAFormulaOverExactCounts) {
  const Oracle oracle = Oracle::of();
  const Finished finished = run_stat(
      fmt::format("-x, --metric-only -M m=(\"{}\"-200)/8", oracle.event), oracle.times(1000));
  EXPECT_EQ(finished.err, "m\n100.000\n");
}

TEST_F(Counting, TheFirstFailureEndsTheRepeats) {
  Program program = stat_program(
      {"-r", "5", "-e", "faults", "sh", "-c", "echo run; test -e seen && exit 7; : >seen"});
  program.folder = folder.path();
  const Finished finished = run_program(program);
  EXPECT_EQ(finished.status, 7);
  EXPECT_EQ(finished.out, "run\nrun\n");
  EXPECT_TRUE(mentions(finished.err, "run 2 failed"));

  expect_refused(run_stat("--pre false", "say ran"), "--pre");
  const Finished post = run_stat("-r 3 --post false -e faults", "say ran");
  EXPECT_EQ(post.status, kOwnFailure);
  EXPECT_EQ(post.out, "ran\n");
  EXPECT_TRUE(mentions(post.err, "faults"));
}

TEST_F(Counting, LeavesOutWhatAHookLeftRunning) {
  // The hook's own child exits during the run, and hands us a busy grandchild.
  const std::string hook = workload_line("sleep 50 orphan [ user 150 say done ] &");
  RunningProgram run(stat_program(Words{"-x,", "-e", "user_time,faults", "--pre", hook} +
                                  workload("user 40 await")));
  run.read_line();
  run.close_input();
  const CsvRows rows = rows_of(run.wait());
  EXPECT_NEAR(rows.at(0).ms(), 40, kSlackMs);
  EXPECT_GT(rows.at(1).count(), 0);
}

}  // namespace
}  // namespace forge_stat
