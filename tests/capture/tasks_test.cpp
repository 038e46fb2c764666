// --per-process, --per-comm and --per-thread with a command, on the real kernel.

#include <sched.h>
#include <sys/stat.h>

#include <csignal>
#include <map>

#include "base/clock.hpp"
#include "command/exported.hpp"
#include "result/task_rows.hpp"

namespace forge_stat {
namespace {

using ById = std::map<std::string, double>;

class ByTask : public ExportingTest {
 protected:
  Finished divide(const std::string& options, const std::string& steps,
                  std::optional<User> user = {}) {
    Finished finished = run_program(exporting(options, Words{"--"} + workload(steps), user));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished;
  }

  // One member of the exported rows of an event.
  ById by_id(const std::string& event, const char* member = "value") {
    ById found;
    const nlohmann::json counts = document()["counts"];
    for (const nlohmann::json& count : counts) {
      if (count["event"] == event && !count[member].is_null()) found[count["id"]] = count[member];
    }
    return found;
  }

  // The same without the process ids, where the names differ.
  ById by_name(const std::string& event) {
    ById found;
    for (const auto& [id, value] : by_id(event)) found[id.substr(0, id.rfind('-'))] += value;
    return found;
  }

  // The words of the line that begins with these.
  static Words line_of(const std::string& text, std::string_view start) {
    for (const std::string& line : lines_of(text)) {
      if (trim(line).starts_with(start)) return words_of(trim(line).substr(start.size()));
    }
    return {};
  }

  const Oracle oracle = Oracle::of();
  const std::string counted = " -e " + oracle.event;
};

TEST_F(ByTask, FifteenHundredSmallChildrenAndALargeOneAreExact) {
  const std::string steps = "repeat 15 [ children 100 [ name small" + oracle.times(7) +
                            "] join ] children 1 [ name large" + oracle.times(5000) + "]" +
                            oracle.times(3);
  const Finished names = divide("--per-comm" + counted, steps);
  EXPECT_EQ(by_id(oracle.event), (ById{{"small", 10500}, {"large", 5000}, {"workload", 3}}));
  EXPECT_EQ(by_id(oracle.event, "processes"),
            (ById{{"small", 1500}, {"large", 1}, {"workload", 1}}));
  EXPECT_EQ(row(0)["id"], "small");
  EXPECT_EQ(line_of(names.err, "total"), words_of("1502 15503"));

  const Finished processes = divide("--per-process" + counted, steps);
  std::map<std::string, int> processes_with;
  for (const auto& [id, value] : by_id(oracle.event))
    ++processes_with[fmt::format("{} {}", id.substr(0, id.rfind('-')), value)];
  EXPECT_EQ(processes_with,
            (std::map<std::string, int>{{"small 7", 1500}, {"large 5000", 1}, {"workload 3", 1}}));
  // The large one and 19 small ones have lines of their own.
  EXPECT_EQ(line_of(processes.err, "(1482 more)"), Words{"10370"});
  EXPECT_EQ(line_of(processes.err, "total"), Words{"15503"});
  EXPECT_EQ(codes(), "");
}

TEST_F(ByTask, PageFaultsNeedNoPrivilege) {
  REQUIRE_ROOT("become nobody");
  REQUIRE_PARANOID_LEVEL_2();
  chmod(folder.path().c_str(), 0777);
  divide("--per-process -e page-faults,user_time",
         "repeat 15 [ children 100 [ name small faults 7 ] join ] children 1 [ name large faults "
         "5000 ] join",
         kNobody);
  std::map<std::string, std::vector<double>> faults;
  for (const auto& [id, value] : by_id("page-faults:u"))
    faults[id.substr(0, id.rfind('-'))].push_back(value);
  ASSERT_EQ(faults["small"].size(), 1500);
  ASSERT_EQ(faults["large"].size(), 1);
  // Every child also faults some tens of pages in, after its fork.
  EXPECT_GE(std::ranges::min(faults["small"]), 7);
  EXPECT_LE(std::ranges::max(faults["small"]), 7 + 200);
  EXPECT_NEAR(faults["large"][0], 5000 + 100, 100);
  EXPECT_EQ(by_id("user_time").size(), 1);
  EXPECT_EQ(by_id("user_time").begin()->first, kUndividedId);
  EXPECT_EQ(codes(), "not_divided");
}

TEST_F(ByTask, AWarningNamesAProgramThatTheKernelWouldNotCount) {
  REQUIRE_ROOT("become nobody");
  REQUIRE_PARANOID_LEVEL_2();
  chmod(folder.path().c_str(), 0777);
  folder.write("secret", read_file("/bin/sleep").value());
  chmod((folder / "secret").c_str(), 0711);
  // The sign is an exit straight after the exec, so one of them may go unseen on a busy machine.
  const Finished finished = run_program(
      exporting("--per-comm -e faults",
                {"sh", "-c", "for i in 1 2 3 4 5; do ./secret 1 & done; wait"}, kNobody));
  EXPECT_TRUE(mentions(finished.err, "'secret' counted only up to its exec"));
}

// The kernel swaps the counters of relatives that take turns on a CPU.
TEST_F(ByTask, RelativesThatShareACpuKeepTheirOwnCounts) {
  const auto child = [&](const char* name, int each) {
    return fmt::format("children 2 [ name {} repeat 50 [ {} naps 1 ] ] ", name, oracle.times(each));
  };
  const std::string steps = fmt::format("pin {} children 1 [ name middle ", sched_getcpu()) +
                            child("a", 3) + child("b", 11) + "repeat 50 [" + oracle.times(1) +
                            "naps 1 ] ] repeat 50 [" + oracle.times(5) + "naps 1 ]";
  divide(fmt::format("--per-comm -e faults,{{task-clock,{0}}},{0}", oracle.event), steps);
  EXPECT_EQ(by_id(oracle.event),
            (ById{{"a", 300}, {"b", 1100}, {"middle", 50}, {"workload", 250}}));
  EXPECT_EQ(by_id(oracle.event, "enabled_ns"), by_id(oracle.event, "running_ns"));
  EXPECT_TRUE(codes().empty() || codes() == "times_from_switches") << codes();
}

TEST_F(ByTask, CpuTimeIsEachProcesssOwnAndAddsUp) {
  const Finished finished =
      divide("--per-comm -e task-clock:u",
             "children 1 [ name busy user 80 usage ] join children 20 [ name idle naps 5 ]");
  const ById times = by_id("task-clock:u");
  const Times own = usages_in(finished.out).at(0);
  // The time that a hypervisor takes is in ours alone.
  EXPECT_GE(times.at("busy") / 1e6, own.user_ms + own.system_ms - kSlackMs);
  EXPECT_GT(times.at("idle"), 0);
  EXPECT_LE(times.at("busy"), document()["elapsed_ns"].get<double>());
  EXPECT_NEAR((times.at("busy") + times.at("idle") + times.at("workload")) / 1e6,
              parse_double(line_of(finished.err, "total").back()).value(), 0.01);
}

TEST_F(ByTask, ThreadsHaveRowsOrCountInTheirProcess) {
  const std::string steps = "threads 3 [ name worker" + oracle.times(100) +
                            "] children 1 [ name child threads 1 [ name inner" + oracle.times(20) +
                            "] ]" + oracle.times(1);
  divide("--per-thread" + counted, steps);
  EXPECT_EQ(by_id(oracle.event).size(), 6);
  EXPECT_EQ(by_name(oracle.event),
            (ById{{"worker", 300}, {"inner", 20}, {"child", 0}, {"workload", 1}}));
  divide("--per-comm" + counted, steps);
  EXPECT_EQ(by_id(oracle.event), (ById{{"workload", 301}, {"child", 20}}));
}

TEST_F(ByTask, AProcessHasTheNameAndTheArgumentsOfItsLastProgram) {
  const std::string steps = "sleep 500" + oracle.times(9) + "say done";
  const Finished finished = run_program(
      exporting("--per-process" + counted, {"sh", "-c", workload_line(steps) + "; true"}));
  EXPECT_EQ(by_name(oracle.event).size(), 2U);
  EXPECT_EQ(by_name(oracle.event)["workload"], 9);
  EXPECT_EQ(row(0)["arguments"], join(workload(steps), " "));
  EXPECT_TRUE(mentions(finished.err, "  sh -c "));
}

TEST_F(ByTask, TasksThatAreStillAliveShareARow) {
  // The orphan lives until its input is closed, and answers on a pipe once it has counted.
  const std::string script = "exec 3<&0; (" + workload_line(oracle.times(40) + "say ready await") +
                             " <&3 2>/dev/null &) | head -n 1; exec " +
                             workload_line(oracle.times(5));
  RunningProgram program(exporting("--per-comm" + counted, {"sh", "-c", script}));
  while (!read_file(folder / "out.json")) sleep_ns(kMillisecond);
  const Finished finished = program.wait();
  ById counts = by_id(oracle.event);
  // Only an event that needs no counter is also counted for the first task alone.
  // The shell that it was makes the system call once too.
  EXPECT_EQ(counts[std::string(kStillAliveId)], geteuid() == 0 ? 40 : 45);
  EXPECT_EQ(counts.contains("workload") ? counts["workload"] : -1, geteuid() == 0 ? 5 + 1 : -1);
  EXPECT_EQ(line_of(finished.err, "total").back(), geteuid() == 0 ? "46" : "45");
  EXPECT_TRUE(mentions(codes(), "tasks_still_alive"));
}

TEST_F(ByTask, LostRecordsHaveARowAndTheTotalStaysRight) {
  RunningProgram program(
      exporting("--per-comm" + counted,
                workload(fmt::format("pin {} ", sched_getcpu()) +
                         "say ready await children 1 [ name many repeat 6000 [ threads 1 [" +
                         oracle.times(8) + "] join ] ] join say done" + oracle.times(5))));
  program.read_line();
  program.signal(SIGSTOP);
  program.write_input("\n");
  program.read_line();
  program.signal(SIGCONT);
  const Finished finished = program.wait();
  ById counts = by_id(oracle.event);
  EXPECT_EQ(counts.count("many"), 0) << "a part of a process has a row";
  EXPECT_GE(counts[std::string(kLostId)], 48000);
  EXPECT_EQ(line_of(finished.err, "total").back(), "48005");
  EXPECT_TRUE(mentions(codes(), "!task_records_lost"));
}

TEST_F(ByTask, AWindowLeavesOutWhatCameBefore) {
  const std::string fifos = fmt::format("mkfifo {0} {1}; exec 5<>{0} 6<>{1}; exec \"$@\"",
                                        folder / "control", folder / "ack");
  const std::string steps = "children 1 [ name early" + oracle.times(9) +
                            "] join control 5 6 enable children 1 [ name late" + oracle.times(4) +
                            "] join" + oracle.times(2) + "control 5 6 disable" + oracle.times(50);
  run_program(
      in_shell(fifos, exporting("--per-comm -D -1 --control fd:5,6" + counted, workload(steps))));
  EXPECT_EQ(by_id(oracle.event), (ById{{"early", 0}, {"late", 4}, {"workload", 2}}));
}

TEST_F(ByTask, RootGetsEachProcesssTimesAndPeak) {
  REQUIRE_ROOT("read the accounts of tasks that exit");
  const Finished finished =
      divide("--per-comm -e user_time,system_time,max_rss,duration_time",
             "children 1 [ name busy user 150 usage ] join children 1 [ name big rss 64 ] join "
             "children 2 [ name idle sleep 100 ]");
  const ById lifetimes = by_id("duration_time");
  EXPECT_GE(lifetimes.at("idle"), 100e6);
  EXPECT_LE(lifetimes.at("idle") + lifetimes.at("busy"), lifetimes.at("workload"));
  EXPECT_EQ(lifetimes.at("workload"), document()["elapsed_ns"]);

  double user_ns = 0;
  for (const auto& [id, value] : by_id("user_time")) user_ns += value;
  EXPECT_GE(user_ns, document()["command_times"]["user_ns"]);
  // A container has no such accounts, and then must say so.
  if (codes() == "not_divided") {
    EXPECT_EQ(by_id("max_rss").begin()->first, kUndividedId);
    return;
  }
  const Times own = usages_in(finished.out).at(0);
  const double busy_ms = (by_id("user_time").at("busy") + by_id("system_time").at("busy")) / 1e6;
  // The time that a hypervisor takes is in ours alone.
  EXPECT_GE(busy_ms, own.user_ms + own.system_ms - kSlackMs);
  EXPECT_LT(by_id("user_time").at("idle") / 1e6, busy_ms / 2);
  EXPECT_NEAR(by_id("max_rss").at("big") / (1 << 20), 64 + 8, 10);
  EXPECT_LT(by_id("max_rss").at("idle") / (1 << 20), 20);
}

TEST_F(ByTask, CsvAndJsonHaveTheNameFirstAndItStaysText) {
  const std::string steps = "children 2 [ name =a,\"b" + oracle.times(6) + "]";
  const CsvRows rows = rows_of(run_stat("-x, --per-comm" + counted, steps), 1);
  EXPECT_EQ(values(rows), words_of("12 0"));
  EXPECT_EQ(rows.at(0).before, Words{"_a__b"});
  const auto line =
      nlohmann::json::parse(lines_of(run_stat("-j --per-comm" + counted, steps).err).at(0));
  EXPECT_EQ(line["comm"], "=a,\"b");
  EXPECT_EQ(line["processes"], 2);
  EXPECT_EQ(line["counter-value"], "12.000000");
}

TEST_F(ByTask, MetricsAreComputedForEachNameAndForTheTotal) {
  const Finished finished =
      divide(fmt::format("--per-comm -M half=\"{}\"/2", oracle.event),
             "children 2 [ name child" + oracle.times(6) + "]" + oracle.times(3));
  EXPECT_EQ(line_of(finished.err, "child"), words_of("2 12 6.000"));
  EXPECT_EQ(line_of(finished.err, "total"), words_of("3 15 7.500"));
}

TEST_F(ByTask, ANameThatIsMissingFromARunCountsZeroThere) {
  const std::string script =
      fmt::format("if [ -e ran ]; then {}; fi; : >ran", workload_line(oracle.times(30)));
  run_program(exporting("--per-comm -r 3" + counted, {"sh", "-c", script}));
  EXPECT_EQ(row(0)["id"], "workload");
  EXPECT_EQ(row(0)["runs"], nlohmann::json({0, 30, 30}));
  EXPECT_EQ(row(0)["value"], 20);
  EXPECT_DOUBLE_EQ(row(0)["processes"], 2.0 / 3);
  EXPECT_EQ(codes(), "");
}

TEST_F(ByTask, ComparingNamesTheProcessThatChanged) {
  const auto steps = [&](const char* only_here, int grown) {
    return fmt::format(
        "children 1 [ name same {} ] children 1 [ name grown {} ] "
        "children 1 [ name {} {} ]",
        oracle.times(10), oracle.times(grown), only_here, oracle.times(8));
  };
  const auto verdicts = [&] {
    std::map<std::string, std::string> found;
    const nlohmann::json comparison = document()["comparison"];
    for (const nlohmann::json& each : comparison) found[each.value("id", "")] = each["verdict"];
    return found;
  };
  const std::map<std::string, std::string> expected{{"", "more"},       {"workload", "same"},
                                                    {"same", "same"},   {"grown", "more"},
                                                    {"before", "less"}, {"after", "more"}};
  run_program(exporting("compare --per-comm -r 3" + counted,
                        {workload_line(steps("before", 20)), workload_line(steps("after", 30))}));
  EXPECT_EQ(verdicts(), expected);

  divide("--per-comm -r 3" + counted, steps("before", 20));
  divide("--per-comm -r 3 --baseline out.json" + counted, steps("after", 30));
  EXPECT_EQ(verdicts(), expected);
  EXPECT_EQ(codes(), "");
}

// Only root is told each task's user_time.
TEST_F(ByTask, DoesNotTakeAnUndividedNameForZero) {
  REQUIRE_ROOT("become nobody");
  REQUIRE_PARANOID_LEVEL_2();
  chmod(folder.path().c_str(), 0777);
  const std::string steps = "children 1 [ name busy user 20 ] join";
  divide("--per-comm -r 3 -e task-clock:u,user_time", steps);
  ASSERT_EQ(rename((folder / "out.json").c_str(), (folder / "before.json").c_str()), 0);
  divide("--per-comm -r 3 -e task-clock:u,user_time --baseline before.json", steps, kNobody);
  const nlohmann::json comparison = document()["comparison"];
  Words compared;
  for (const nlohmann::json& each : comparison) {
    if (each.value("id", "") == "busy" && each["mean"].is_number())
      compared.push_back(each["event"]);
  }
  EXPECT_EQ(compared, Words{"task-clock:u"}) << comparison;
}

TEST_F(ByTask, RefusesWhatCannotBeDivided) {
  expect_refused(run_stat("--per-comm -a", "say ran"), "divide the counts of a command");
  expect_refused(run_stat("--per-process -I 10", "say ran"), "-I cannot divide them");
  expect_refused(run_stat("--per-thread -r 2", "say ran"), "need --per-comm");
  expect_refused(run_stat("--per-comm -i", "say ran"), "nothing to divide");
}

}  // namespace
}  // namespace forge_stat
