// Targets other than a command, and windows other than a whole run.

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cmath>
#include <csignal>
#include <map>
#include <regex>

#include "command/cgroup.hpp"
#include "command/driver.hpp"

namespace forge_stat {
namespace {

using Attaching = CommandTest;
using Cpus = CommandTest;
using Windows = CommandTest;

// Counts while the target goes from its `await` to its next line of output.
Finished count_next_stage(RunningProgram& target, const std::string& options) {
  RunningProgram run(stat_program(options, "say attached await"));
  run.read_line();
  target.write_input("\n");
  target.read_line();
  run.close_input();
  return run.wait();
}

TEST_F(Attaching, CountsEachThreadOnceWhileOthersStartAndExit) {
  const Oracle oracle = Oracle::of();
  RunningProgram target({.argv = workload(fmt::format(
                             "threads 2 [ repeat 9999999 [ threads 2 [ naps 1 ] join ] ] "
                             "threads 1 [ say ready repeat 10 [ await threads 3 [ {0} ] {0} join "
                             "say done ] await ]",
                             oracle.times(25)))});
  target.read_line();
  for (int round = 0; round < 10; ++round) {
    const std::string options =
        fmt::format("-x, -p {} -e {{faults,{}}}", target.pid(), oracle.event);
    EXPECT_EQ(rows_of(count_next_stage(target, options)).at(1).value, "100");
  }
}

TEST_F(Attaching, CountsChildrenBornAfterItButNotThoseBornBefore) {
  const Oracle oracle = Oracle::of();
  // The elder child takes the line, works, and is reaped within the window.
  RunningProgram target(
      {.argv = workload(
           fmt::format("children 1 [ user 80 say ready await {} user 80 sleep 50 ] join "
                       "children 1 [ {} user 70 ] join children 1 [ {} user 70 say done await ]",
                       oracle.times(100), oracle.times(20), oracle.times(3)))});
  target.read_line();
  const CsvRows rows = rows_of(count_next_stage(
      target, fmt::format("-x, -p {} -e user_time,{}", target.pid(), oracle.event)));
  EXPECT_NEAR(rows.at(0).ms(), 140, kSlackMs);
  EXPECT_EQ(rows.at(1).value, "23");
}

TEST_F(Attaching, SaysSoWhenAnOrphanEscapedTheTimes) {
  RunningProgram target(
      {.argv = workload("say ready await orphan [ user 200 say done ] sleep 60000")});
  target.read_line();
  const Finished finished = count_next_stage(
      target, fmt::format("-x, -o {} -p {} -e user_time,faults", folder / "out", target.pid()));
  // It is followed only if we happen to look in the instant before its parent exits.
  const CsvRow user = parse_csv(lines_of(read_file(folder / "out").value()).at(2)).at(0);
  EXPECT_TRUE(user.ms() > 200 - kSlackMs || mentions(finished.err, "far below")) << user.ms();
  EXPECT_LT(user.ms(), 200 + kSlackMs);
}

TEST_F(Attaching, EndsWhenTheTargetDoes) {
  const Oracle oracle = Oracle::of();
  for (const std::string flag : {"-p", "-t"}) {
    for (const Words& command : {Words{}, workload("sleep 600000")}) {
      SCOPED_TRACE(flag + (command.empty() ? " alone" : " with a command"));
      const std::string work = "tid await" + oracle.times(40) + "user 80";
      RunningProgram target(
          {.argv = workload(flag == "-p" ? work : "threads 1 [ " + work + " ] sleep 600000")});
      RunningProgram run(
          stat_program(words_of(fmt::format("-x, -I 20 --summary {} {} -e user_time,{}", flag,
                                            target.read_line(), oracle.event)) +
                       command));
      run.read_error_line();
      target.close_input();
      const CsvRows rows = rows_of(run.wait(), 1);
      EXPECT_NEAR(rows.at(rows.size() - 2).ms(), 80, kSlackMs);
      EXPECT_EQ(rows.back().value, "40");
    }
  }
}

TEST_F(Attaching, AnInterruptionEndsTheCountingAndSparesTheTarget) {
  RunningProgram target({.argv = workload("say ready await exit 6")});
  target.read_line();
  RunningProgram run(
      stat_program(words_of(fmt::format("-x, -I 20 -e faults -p {}", target.pid()))));
  run.read_error_line();
  run.signal(SIGINT);
  EXPECT_EQ(rows_of(run.wait(), 1).back().value, "0");
  target.close_input();
  EXPECT_EQ(target.wait().status, 6);
}

TEST_F(Attaching, GivesEachThreadItsOwnRows) {
  const Oracle oracle = Oracle::of();
  RunningProgram target(
      {.argv = workload(
           fmt::format("name idle threads 1 [ name busy tid await {} user 80 say done await ]",
                       oracle.times(9)))});
  const std::string busy = "busy-" + target.read_line();
  const std::string idle = fmt::format("idle-{}", target.pid());
  const std::string options =
      fmt::format("-x, --per-thread -p {} -e {},user_time", target.pid(), oracle.event);
  std::map<std::string, CsvRows> threads;
  for (const CsvRow& row : rows_of(count_next_stage(target, options), 1)) {
    threads[row.before[0]].push_back(row);
  }
  EXPECT_EQ(threads.size(), 2U);
  EXPECT_EQ(threads[idle].at(0).value, "0");
  EXPECT_NEAR(threads[idle].at(1).ms(), 0, 10);
  EXPECT_EQ(threads[busy].at(0).value, "9");
  EXPECT_NEAR(threads[busy].at(1).ms(), 80, kSlackMs);
}

Program with_descriptor_limit(Program program, rlim_t soft, rlim_t hard) {
  program.before_exec = [=] {
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    const rlimit limit{soft, hard};
    setrlimit(RLIMIT_NOFILE, &limit);
  };
  return program;
}

TEST_F(Attaching, RaisesTheDescriptorLimitOrSaysHowManyAreNeeded) {
  RunningProgram target({.argv = workload("threads 99 [ sleep 60000 ] say ready await")});
  target.read_line();
  const Program program =
      stat_program(fmt::format("-e faults,task-clock -p {}", target.pid()), "say ran");
  const Finished refused = run_program(with_descriptor_limit(program, 64, 64));
  expect_refused(refused, "ulimit -n ");
  const rlim_t advised = std::stoul(refused.err.substr(refused.err.find("ulimit -n ") + 10));
  EXPECT_GE(advised, 200U);
  EXPECT_LT(advised, 300U);
  EXPECT_EQ(run_program(with_descriptor_limit(program, 64, advised)).out, "ran\n");
}

// With its last descriptor spent on an event, forge-stat could not read the times from /proc.
TEST_F(Attaching, IsRightOrRefusesAtEveryDescriptorLimit) {
  const std::string events = join(Words(8, "faults"), ",");
  int refusals = 0;
  for (rlim_t limit = 6;; ++limit) {
    SCOPED_TRACE(limit);
    ASSERT_LT(limit, 64U);
    RunningProgram target({.argv = workload("say ready user 60000")});
    target.read_line();
    const std::string options = fmt::format("-x, -e user_time,{} -p {}", events, target.pid());
    const Finished finished =
        run_program(with_descriptor_limit(stat_program(options, "user 150 say ran"), limit, limit));
    if (finished.status == 0) {
      EXPECT_EQ(finished.out, "ran\n");
      EXPECT_GT(rows_of(finished).at(0).ms(), 0);
      break;
    }
    expect_refused(finished, "ulimit -n ");
    ++refusals;
  }
  EXPECT_GT(refusals, 0);
}

TEST_F(Cpus, CountsOnlyOnTheCpusNamedAndSeparatesThem) {
  REQUIRE_ROOT("count whole CPUs");
  const int cpu = sched_getcpu();
  const std::string event =
      fmt::format("-e {} --filter comm==\"pinned-{}\"", Oracle::of().event, getpid());
  const std::string steps = fmt::format("pin {} name pinned-{} getppid 55", cpu, getpid());
  const CsvRows rows = rows_of(run_stat("-x, -a -A " + event, steps), 1);
  EXPECT_EQ(rows.size(), static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN)));
  for (const CsvRow& row : rows) {
    const std::string number = row.before[0].substr(3);
    const Words expected{number == std::to_string(cpu) ? "55" : "0"};
    EXPECT_EQ(Words{row.value}, expected);
    if (&row - rows.data() < 4) {
      EXPECT_EQ(values(count(fmt::format("-C {} {}", number, event), steps)), expected);
    }
  }
}

TEST_F(Cpus, EveryAggregationHasPerfsIdsAndTheSameTotal) {
  REQUIRE_ROOT("count whole CPUs");
  const std::string event =
      fmt::format(" -e {} --filter comm==\"sum-{}\"", Oracle::of().event, getpid());
  const std::vector<std::pair<std::string, const char*>> cases{
      {"-A", R"(CPU\d+)"},
      {"--no-merge", R"(CPU\d+)"},
      {"--per-core", R"(S\d+-D\d+-C\d+)"},
      {"--per-cache", R"(S\d+-D\d+-L\d+-ID-?\d+)"},
      {"--per-cluster", R"(S\d+-D\d+-CLS-?\d+)"},
      {"--per-die", R"(S\d+-D\d+)"},
      {"--per-socket", R"(S\d+)"},
      {"--per-node", R"(N\d+)"}};
  for (const auto& [flag, id] : cases) {
    SCOPED_TRACE(flag);
    const bool has_size = flag.starts_with("--per");
    const std::string steps = fmt::format("name sum-{} children 3 [ getppid 11 ]", getpid());
    double total = 0;
    long cpus = 0;
    for (const CsvRow& row : rows_of(run_stat("-x, -a " + flag + event, steps), has_size ? 2 : 1)) {
      EXPECT_TRUE(std::regex_match(row.before[0], std::regex(id))) << row.before[0];
      total += row.count();
      cpus += has_size ? std::stol(row.before[1]) : 1;
    }
    EXPECT_EQ(total, 33);
    EXPECT_EQ(cpus, sysconf(_SC_NPROCESSORS_ONLN));
  }
}

TEST_F(Cpus, CountsEachCgroupApart) {
  REQUIRE_ROOT("count cgroups");
  const Cgroup one("a");
  const Cgroup other("b");
  if (!one.exists()) GTEST_SKIP() << "No version 2 cgroup can be made here.";
  const std::string group = fmt::format("{{user_time,{},task-clock}}", Oracle::of().event);
  const Words command{"sh", "-c",
                      one.running("getppid 11 user 140") + other.running("getppid 22 user 70") +
                          workload_line("getppid 44 user 60")};
  for (const std::string& options :
       {fmt::format("-e {0} -G {1} -e {0} -G {2}", group, one.name(), other.name()),
        fmt::format("-e {} --for-each-cgroup {},{}", group, one.name(), other.name()),
        fmt::format("-e {} --for-each-cgroup forge-stat-test-{}-.*", group, getpid())}) {
    SCOPED_TRACE(options);
    const CsvRows rows =
        rows_of(run_program(stat_program(words_of("-x, -a " + options) + command)), 0, 1);
    ASSERT_EQ(rows.size(), 6U);
    EXPECT_EQ(rows[0].after, Words{one.name()});
    EXPECT_NEAR(rows[0].ms(), 140, kSlackMs);
    EXPECT_EQ(rows[1].value, "11");
    EXPECT_GT(rows[2].ms(), 135);
    EXPECT_EQ(rows[3].after, Words{other.name()});
    EXPECT_NEAR(rows[3].ms(), 70, kSlackMs);
    EXPECT_EQ(rows[4].value, "22");
  }
  expect_refused(run_stat("-a -e faults -G " + one.name() + "x", "say ran"), "no cgroup");
}

TEST_F(Windows, IntervalsAddUpToTheSummaryWhileChildrenComeAndGo) {
  const Oracle oracle = Oracle::of();
  const CsvRows rows = rows_of(
      run_stat(
          fmt::format("-x, -I 2 --summary -e {{faults,user_time,{},system_time}}", oracle.event),
          fmt::format("children 2 [ repeat 150 [ children 3 [ {} ] join ] ]", oracle.times(2))),
      1);
  ASSERT_GE(rows.size(), 8U);
  std::map<std::string, double> sums;
  for (const CsvRow& row : rows) {
    if (row.before[0] == "summary") {
      EXPECT_EQ(row.count(), sums[row.event]) << row.event;
    } else {
      sums[row.event] += row.count();
    }
  }
  EXPECT_EQ(rows.end()[-4].before[0], "summary");
  EXPECT_EQ(sums[oracle.event], 1800);
}

// Stopped for one and a half intervals, a timer that drifts would stay half an interval off.
TEST_F(Windows, IntervalsArriveAtOnceAndReturnToTheGrid) {
  RunningProgram run(stat_program("-x, -I 100 -e faults", "await"));
  run.read_error_line();
  run.signal(SIGSTOP);
  sleep_ns(150 * kMillisecond);
  run.signal(SIGCONT);
  run.read_error_line();
  double least_lateness_ms = 100;
  for (int tick = 0; tick < 6; ++tick) {
    const double ms = std::stod(run.read_error_line()) * 1000;
    least_lateness_ms = std::min(least_lateness_ms, std::fmod(ms, 100));
  }
  EXPECT_LT(least_lateness_ms, 40);
}

TEST_F(Windows, IntervalCountAndTimeoutEndTheCommandWithStatusZero) {
  const std::string forever = "sleep 600000";
  const std::string options = "-e faults -I 20 --interval-count 3 ";
  EXPECT_EQ(rows_of(run_stat(options + "-x,", forever), 1).size(), 3U);
  EXPECT_TRUE(mentions(run_stat(options + "--interval-clear", forever).err, "\x1b[H\x1b[2J"));
  const Words lines = lines_of(run_stat(options + "-x, --summary --no-csv-summary", forever).err);
  EXPECT_EQ(parse_csv(lines.at(3)).size(), 1U);

  const CsvRows rows = count("--timeout 150 -e duration_time,user_time", "user 600000");
  EXPECT_GE(rows.at(0).ms(), 100);
  EXPECT_GT(rows.at(1).ms(), 0);
  EXPECT_LT(rows.at(1).ms(), rows[0].ms() + kSlackMs);
}

TEST_F(Windows, AWindowThatNeverOpenedIsNotCounted) {
  EXPECT_EQ(values(count("-D 600000 -e faults,user_time", "user 10")), Words(2, kNotCounted));
}

TEST_F(Windows, ControlAddsUpItsWindowsAndAcknowledgesWithFiveBytes) {
  const Oracle oracle = Oracle::of();
  RunningProgram target({.argv = workload("say ready repeat 4 [ await" + oracle.times(5) +
                                          "user 60 say done ] await")});
  target.read_line();
  RunningProgram run(stat_program(words_of(fmt::format(
      "-x, -D -1 --control fd:0,1 -p {} -e user_time,{}", target.pid(), oracle.event))));
  for (const char* command : {"enable\n", "disable\r", "enable", "ping\r\n"}) {
    run.write_input(command);
    run.read_line();
    target.write_input("\n");
    target.read_line();
  }
  run.close_input();
  target.close_input();
  const Finished finished = run.wait();
  const CsvRows rows = rows_of(finished);
  EXPECT_NEAR(rows.at(0).ms(), 180, kSlackMs);
  EXPECT_EQ(rows.at(1).value, "15");
  EXPECT_EQ(finished.out, join(Words(4, std::string("ack\n\0", 5)), ""));
}

}  // namespace
}  // namespace forge_stat
