#include <gtest/gtest.h>

#include <map>

#include "analysis/sched/sched_analyser.hpp"
#include "analysis/sched/sched_report.hpp"
#include "analysis/schedule.hpp"
#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "report/saved/saved_result.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::analysis {
namespace {

using Times = std::vector<std::uint64_t>;

Times times_of(const SchedReport::Task& task) {
  return {task.run_ns,   task.waits.count, task.waits.total_ns,
          task.sleep_ns, task.blocked_ns,  task.unknown_ns};
}
Times times_of(const SchedReport::Cpu& cpu) { return {cpu.busy_ns, cpu.idle_ns, cpu.unknown_ns}; }

TEST(Sched, AWakingAndItsWakeupAreOneWaitAndEitherAloneIsToo) {
  for (const int which : {1, 2, 3}) {
    Schedule s;
    s.switches(100, 0, 1, "S", 2);
    if ((which & 1) != 0) s.waking(200, 1, 0);
    if ((which & 2) != 0) s.wakeup(which == 2 ? 200 : 210, 1, 0);
    s.switches(250, 0, 2, "D", 1);
    s.tick(300);
    s.finish();
    EXPECT_EQ(times_of(s.task(1)), (Times{50, 1, 50, 100, 0, 0})) << which;
    EXPECT_EQ(s.task(1).worst_wait_at_ns, 200U);
    EXPECT_EQ(s.task(2).blocked_ns, 50U);
  }
}

TEST(Sched, AWakingBeforeTheSwitchOutStaysPending) {
  for (const bool with_wakeup : {false, true}) {
    Schedule s;
    s.switches(100, 0, 0, "R", 1);
    s.waking(190, 1, 0);
    s.switches(200, 0, 1, "S", 2);
    if (with_wakeup) s.wakeup(205, 1, 0);
    s.switches(260, 0, 2, "S", 1);
    s.finish();
    EXPECT_EQ(times_of(s.task(1)), (Times{100, 1, 60, 0, 0, 0}));
  }
}

TEST(Sched, AWakingThatCancelledASleepDoesNotTurnTheNextIntoAWait) {
  Schedule s;
  s.switches(100, 0, 0, "R", 1);
  s.waking(110, 1, 0);
  s.switches(200, 0, 1, "S", 0);
  s.waking(9000, 1, 0);
  s.switches(9005, 0, 0, "R", 1);
  s.finish();
  EXPECT_EQ(times_of(s.task(1)), (Times{100, 1, 5, 8800, 0, 0}));
}

TEST(Sched, RunnableStatesStayQueuedAndIdleIsASleep) {
  const std::map<std::string, Times> expected{{"R", {0, 1, 100, 0, 0, 0}},
                                              {"R+", {0, 1, 100, 0, 0, 0}},
                                              {"I", {0, 1, 30, 70, 0, 0}},
                                              {"D|N", {0, 1, 30, 70, 0, 0}},
                                              {"D|K", {0, 1, 30, 0, 70, 0}}};
  for (const auto& [state, times] : expected) {
    Schedule s;
    s.switches(100, 0, 1, state, 2);
    s.waking(170, 1, 0);
    s.switches(200, 0, 2, "S", 1);
    s.finish();
    EXPECT_EQ(times_of(s.task(1)), times) << state;
  }
}

TEST(Sched, AMissingSwitchOrALossIsUnknownTimeNotDelay) {
  for (const bool announced : {false, true}) {
    Schedule s;
    s.switches(100, 0, 1, "R", 2);
    // Task 1 runs and is preempted again, unseen.
    if (announced) s.loses(800, 0);
    s.switches(900, 0, announced ? 2 : 3, "S", 1);
    s.switches(950, 0, 1, "S", 0);
    s.finish();
    EXPECT_EQ(times_of(s.task(1)), (Times{50, 0, 0, 0, 0, 800}));
    EXPECT_EQ(s.task(2).run_ns, 0U);
    EXPECT_EQ(times_of(s.report.cpus[0]), (Times{50, 0, 800}));
    EXPECT_EQ(s.report.gaps, announced ? 0U : 1U);
  }
}

TEST(Sched, ACpuThatIsFirstSeenAfterALossWasNotBusyThroughIt) {
  Schedule s;
  s.switches(100, 0, 1, "S", 0);
  s.loses(800, -1);
  s.switches(900, 1, 2, "S", 0);
  s.finish();
  EXPECT_EQ(s.task(2).run_ns, 0U);
  EXPECT_EQ(times_of(s.report.cpus[1]), (Times{0, 0, 800}));
}

TEST(Sched, ALossElsewhereLeavesNoGhostInAQueue) {
  Schedule s;
  s.switches(100, 0, 1, "R", 2);
  s.loses(200, 1);  // Task 1 moves to CPU 1, and exits there.
  s.switches(10'100, 0, 2, "S", 0);
  s.finish();
  EXPECT_NEAR(s.report.cpus[0].queue_mean.value(), 1.01, 0.005);
}

TEST(Sched, ACpusFirstTaskRanFromTheStartAndACpuWithoutSwitchesIsUnknown) {
  Schedule s;
  s.analyser.expect_cpus(CpuSet({0, 1, 2}));
  s.tick(100);
  s.switches(400, 0, 1, "S", 0);
  s.switches(500, 1, 0, "R", 2);
  s.finish();
  EXPECT_EQ(s.task(1).run_ns, 300U);
  EXPECT_EQ(times_of(s.report.cpus[0]), (Times{300, 100, 0}));
  EXPECT_EQ(times_of(s.report.cpus[1]), (Times{0, 400, 0}));
  EXPECT_EQ(times_of(s.report.cpus[2]), (Times{0, 0, 400}));
  EXPECT_EQ(s.report.cpus[2].queue_mean, std::nullopt);
  EXPECT_EQ(s.report.tasks.size(), 2U) << "idle is no task";
}

TEST(Sched, AnIdThatIsUsedAgainIsANewTaskAndExecRenames) {
  Schedule s;
  s.switches(100, 0, 0, "R", 5);
  s.analyser.take(
      {.kind = trace::Record::Kind::exit, .cpu = 0, .pid = 5, .tid = 5, .time_ns = 140});
  s.switches(150, 0, 5, "Z", 1);
  s.forks(160, 1, 5);
  s.wakeup(170, 5, 0);
  s.switches(200, 0, 1, "S", 5);
  s.comms[5] = "\033[2Jcc1";
  s.switches(300, 0, 5, "S", 0);
  s.finish({.pids = {5}});
  ASSERT_EQ(s.report.tasks.size(), 2U);
  EXPECT_EQ(times_of(s.report.tasks[0]), (Times{100, 1, 30, 10, 0, 0}));
  EXPECT_EQ(s.report.tasks[0].name.comm, "\033[2Jcc1");
  EXPECT_EQ(s.report.tasks[1].run_ns, 50U);
  EXPECT_EQ(sched_section(s.report)->text().find('\033'), std::string::npos);
}

TEST(Sched, PlacingAWakingTaskMovesItsWaitToTheNewQueue) {
  Schedule s;
  s.switches(100, 0, 1, "S", 0);
  s.switches(100, 1, 0, "R", 2);
  s.waking(200, 1, 0);
  s.migrates(200, 1, 0, 1);
  s.switches(300, 1, 2, "S", 1);
  s.finish();
  EXPECT_EQ(s.task(1).waits.total_ns, 100U);
  EXPECT_EQ(s.task(1).migrations, 1U);
  EXPECT_EQ(s.report.holder_names[s.task(1).holders.at(0).name].tid, 2);
  EXPECT_EQ(s.task(1).holders.at(0).ns, 100U);
  EXPECT_EQ(s.report.cpus[1].queue_mean, 1.5);
  EXPECT_EQ(s.report.cpus[1].queue_max, 2U);
  EXPECT_EQ(s.report.idle_while_queued_ns, 100U);
  EXPECT_EQ(std::pair(s.report.migrations.at(0).from, s.report.migrations.at(0).to),
            std::pair(0, 1));
}

TEST(Sched, IdsAreThoseOfTheRecordersPidNamespace) {
  Schedule s;
  s.switches(100, 0, 9000, "R", 7001, 0);
  s.forks(110, 7001, 7002, 2);
  s.wakeup(120, 7002, 0);
  s.switches(200, 0, 7001, "S", 9000, 2);
  s.switches(300, 0, 9000, "S", 7002, 0);
  s.switches(400, 0, 7002, "S", 0, 3);
  s.finish({.pids = {2}});
  ASSERT_EQ(s.report.tasks.size(), 2U);
  EXPECT_EQ(s.task(3).name.comm, "t7002");
  EXPECT_EQ(s.report.holder_names[s.task(3).holders.at(0).name].comm, "t9000");
  EXPECT_EQ(s.report.holder_names[s.task(3).holders.at(0).name].tid, std::nullopt);
}

TEST(Sched, ASampleWrittenTwiceIsNoGap) {
  Schedule s;
  s.switches(100, 0, 1, "R", 2);
  s.switches(100, 0, 1, "R", 2);
  s.switches(200, 0, 2, "S", 1);
  s.finish();
  EXPECT_EQ(s.report.gaps, 0U);
  EXPECT_EQ(s.task(1).waits.total_ns, 100U);
}

TEST(Sched, AgreesWithASimulatedSchedulersOwnBooks) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const Simulation truth(seed, 0);
    const SchedReport& report = truth.trace.report;
    const std::uint64_t window = truth.now - 1000;
    for (int tid = 1; tid <= Simulation::kTasks; ++tid) {
      const SchedReport::Task task = truth.trace.task(tid);
      EXPECT_EQ(task.run_ns, truth.tasks[tid].run);
      EXPECT_EQ(task.waits.total_ns, truth.tasks[tid].waited);
      std::uint64_t held = 0;
      for (const SchedReport::Holder& holder : task.holders) held += holder.ns;
      EXPECT_EQ(held, task.waits.total_ns);
    }
    for (const SchedReport::Cpu& cpu : report.cpus) {
      EXPECT_EQ(times_of(cpu), (Times{truth.busy[cpu.cpu], window - truth.busy[cpu.cpu], 0}));
      EXPECT_NEAR(cpu.queue_mean.value() * static_cast<double>(window),
                  static_cast<double>(truth.load_area[cpu.cpu]), 0.01);
    }
    EXPECT_EQ(report.idle_while_queued_ns, truth.idle_while_queued);
  }
}

TEST(Sched, WithGapsEachCpuStillAddsUpAndNoTaskRunsInTwoPlaces) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Simulation truth(seed, 1 + seed % 30);
    const std::uint64_t window = truth.now - 1000;
    std::uint64_t busy = 0;
    for (const SchedReport::Cpu& cpu : truth.trace.report.cpus) {
      EXPECT_EQ(cpu.busy_ns + cpu.idle_ns + cpu.unknown_ns, window);
      busy += cpu.busy_ns;
    }
    // A task is in one state at a time, so time on two CPUs at once would be missing from it.
    for (const SchedReport::Task& task : truth.trace.report.tasks) {
      EXPECT_LE(task.run_ns + task.waits.total_ns + task.sleep_ns + task.unknown_ns, window);
      busy -= task.run_ns;
    }
    EXPECT_EQ(busy, 0U);
  }
}

SchedReport report_on(const std::string& fixture) {
  SchedAnalyser analyser;
  Diagnostics diagnostics;
  const trace::TraceFacts facts =
      trace::read_trace(FORGE_STAT_SOURCE_DIR "/tests/fixtures/sched/" + fixture, analyser);
  return analyser.report(facts, {}, diagnostics).value();
}

TEST(Sched, EveryKindOfRecordingAgreesWithPerfSchedLatency) {
  const std::string latency =
      read_file(FORGE_STAT_SOURCE_DIR "/tests/fixtures/sched/latency.txt").value();
  for (const char* fixture : {"perf.data", "script.txt.xz", "collect.tar.xz"}) {
    SCOPED_TRACE(fixture);
    const SchedReport report = report_on(fixture);
    std::map<std::string, SchedReport::Task> tasks;
    double run_ms = 0;
    std::uint64_t migrations = 0;
    for (const SchedReport::Task& task : report.tasks) {
      tasks[std::to_string(task.name.tid.value())] = task;
      run_ms += static_cast<double>(task.run_ns) / 1e6;
      migrations += task.migrations;
    }
    EXPECT_NEAR(run_ms, 548.956, 0.02 * 548.956);
    EXPECT_EQ(migrations, 30U);
    EXPECT_EQ(report.gaps, 0U);
    std::size_t compared = 0;
    for (const std::string_view line : split(latency, '\n')) {
      const auto columns = split(line, '|');
      if (columns.size() < 7 || trim(columns[0]) == "Task") continue;
      const std::string_view label = trim(columns[0]);
      const SchedReport::Task& task = tasks[std::string(label.substr(label.rfind(':') + 1))];
      EXPECT_NEAR(static_cast<double>(task.waits.max_ns.value_or(0)) / 1e6,
                  parse_double(words(columns[4])[1]).value(), 0.002)
          << label;
      ++compared;
    }
    EXPECT_EQ(compared, report.tasks.size());
  }
}

TEST(Sched, ATaskWhoseTimeIsUnknownDoesNotJustShowZeros) {
  Schedule s;
  s.switches(100, 0, 0, "R", 1);
  s.switches(877, 0, 2, "S", 0);
  s.finish();
  EXPECT_NE(sched_section(s.report)->text().find("777 ns"), std::string::npos);
  EXPECT_NE(
      report::export_json({.sections = {sched_section(s.report)}}).find("\"wait_max_ns\": null"),
      std::string::npos);
}

TEST(Sched, ProcessesThatStartWhileSamplingIsOffAreStillDescendants) {
  using Kind = trace::Record::Kind;
  Schedule s;
  s.analyser.take({.kind = Kind::paused, .time_ns = 1});
  for (const auto& [child, parent] : {std::pair(2, 1), {3, 2}, {8, 9}, {9, 8}}) {
    s.analyser.take({.kind = Kind::fork,
                     .pid = child,
                     .tid = child,
                     .parent_pid = parent,
                     .parent_tid = parent,
                     .time_ns = 5});
  }
  s.analyser.take({.kind = Kind::resumed, .time_ns = 10});
  s.tick(10);
  s.switches(100, 0, 3, "S", 9);
  s.switches(200, 0, 9, "S", 0);
  ASSERT_EQ(s.finish({.pids = {1}}).tasks.size(), 1U);
  EXPECT_EQ(s.task(3).run_ns, 90U);
}

TEST(Sched, FromSwitchRecordsNoRunReachesIntoAPause) {
  using Kind = trace::Record::Kind;
  SchedAnalyser analyser;
  const auto happens = [&](Kind kind, std::uint64_t ns) {
    analyser.take({.kind = kind, .exec = kind == Kind::comm, .pid = 7, .tid = 7, .time_ns = ns});
  };
  happens(Kind::paused, 1);
  happens(Kind::comm, 2);
  happens(Kind::resumed, 100);
  happens(Kind::switch_out, 110);
  analyser.take({.kind = Kind::switch_out, .pid = 8, .tid = 8, .time_ns = 115});
  happens(Kind::switch_in, 120);
  happens(Kind::switch_out, 150);
  happens(Kind::switch_in, 160);
  happens(Kind::paused, 200);
  happens(Kind::exit, 900);
  happens(Kind::resumed, 1000);
  Diagnostics diagnostics;
  const SchedReport report = analyser.report({}, {}, diagnostics).value();
  EXPECT_EQ(times_of(report.tasks.at(0)), (Times{40, 0, 0, 20, 0, 840}));
  EXPECT_EQ(report.tasks.at(1).run_ns, 0U);
}

TEST(Sched, ASwitchRecordAfterAnExitMakesNoSecondTaskButAForkDoes) {
  using Kind = trace::Record::Kind;
  SchedAnalyser analyser;
  std::uint64_t ns = 0;
  for (const Kind kind : {Kind::switch_in, Kind::exit, Kind::switch_out, Kind::fork,
                          Kind::switch_in, Kind::switch_out}) {
    analyser.take({.kind = kind, .pid = 7, .tid = 7, .time_ns = ns += 10});
  }
  Diagnostics diagnostics;
  const SchedReport report = analyser.report({}, {}, diagnostics).value();
  ASSERT_EQ(report.tasks.size(), 2U);
  for (const SchedReport::Task& task : report.tasks) EXPECT_EQ(task.run_ns, 10U);
}

TEST(Sched, CoversTheTargetsThreadsAndOnlyWhatTheyStartDuringTheTrace) {
  for (const bool inherit : {true, false}) {
    Schedule s;
    s.switches(100, 0, 0, "R", 1);
    s.forks(110, 1, 3);
    s.switches(200, 0, 1, "S", 2);  // A child from before the trace.
    s.forks(210, 2, 4);
    s.switches(300, 0, 2, "S", 3);
    s.forks(310, 3, 5);
    s.finish({.tids = {1}, .target = {.new_tasks = inherit}});
    std::set<int> tids;
    for (const SchedReport::Task& task : s.report.tasks) tids.insert(task.name.tid.value());
    EXPECT_EQ(tids, inherit ? (std::set{1, 3, 5}) : std::set{1});
  }
}

}  // namespace
}  // namespace forge_stat::analysis
