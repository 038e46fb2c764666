// --sched and --gpu on the real kernel, around tasks that do known things.

#include <sched.h>

#include <nlohmann/json.hpp>
#include <set>

#include "capture/bpf.hpp"
#include "command/driver.hpp"

namespace forge_stat::capture {
namespace {

using Document = nlohmann::json;

// Some virtual machines drop a switch now and then, so each count has a little slack below it.
class Waiting : public CommandTest {
 protected:
  void SetUp() override {
    REQUIRE_ROOT("sample every CPU");
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
    }
  }

  [[nodiscard]] Program program(std::string_view options, std::string_view steps,
                                std::optional<User> user = {}) const {
    return stat_program(
        fmt::format("-e task-clock --export-json {} {}", folder / "out.json", options), steps,
        user);
  }

  [[nodiscard]] Document exported(const Finished& finished) const {
    EXPECT_EQ(finished.status, 0) << finished.err;
    return Document::parse(read_file(folder / "out.json").value());
  }

  static std::vector<Document> named(const Document& report, std::string_view comm) {
    std::vector<Document> tasks;
    for (const Document& task : report.at("tasks")) {
      if (task.at("comm") == comm) tasks.push_back(task);
    }
    return tasks;
  }

  static double ms(const Document& task, const char* key) {
    return task.at(key).get<double>() / 1e6;
  }

  std::vector<int> cpus;
};

// For each collector.
class Scheduler : public Waiting, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Waiting::SetUp();
    if (GetParam() == "bpf") REQUIRE_BPF();
  }

  [[nodiscard]] static std::string flags() { return "--sched --collector " + GetParam(); }

  [[nodiscard]] Document sched(std::string_view steps, const std::string& options = "") const {
    const Document report = exported(run_program(program(flags() + options, steps))).at("sched");
    EXPECT_EQ(report.at("source"), GetParam() == "bpf" ? "bpf" : "tracepoints");
    return report;
  }
};

INSTANTIATE_TEST_SUITE_P(Live, Scheduler, testing::Values("samples", "bpf"),
                         [](const auto& each) { return each.param; });

TEST_P(Scheduler, ATaskThatSleepsFiftyTimesShowsIt) {
  const Document report = sched("name sleeper repeat 50 [ sleep 2 ]");
  ASSERT_EQ(report.at("tasks").size(), 1U) << "only the command's own tasks";
  const Document& task = report["tasks"][0];
  EXPECT_EQ(task.at("comm"), "sleeper");
  EXPECT_GE(task.at("switches_in"), 25);
  EXPECT_GE(ms(task, "sleep_ns") + ms(task, "unknown_ns"), 95);
  EXPECT_LT(ms(task, "run_ns"), 50);
  if (report.at("gaps") == 0) {
    EXPECT_GE(task.at("waits"), 50);
  }
  const auto window = report["window"]["end_ns"].get<std::uint64_t>() -
                      report["window"]["start_ns"].get<std::uint64_t>();
  for (const Document& cpu : report.at("cpus")) {
    EXPECT_EQ(cpu["busy_ns"].get<std::uint64_t>() + cpu["idle_ns"].get<std::uint64_t>() +
                  cpu["unknown_ns"].get<std::uint64_t>(),
              window);
  }
}

TEST_P(Scheduler, TwoSpinnersOnOneCpuWaitBehindEachOther) {
  const Document report =
      sched(fmt::format("pin {} children 2 [ name spinner user 150 ] join", cpus[0]));
  const auto spinners = named(report, "spinner");
  ASSERT_EQ(spinners.size(), 2U);
  for (const std::size_t i : {0, 1}) {
    EXPECT_NEAR(ms(spinners[i], "run_ns"), 150, 50);
    double behind_other_ms = 0;
    for (const Document& holder : spinners[i].at("waited_behind")) {
      if (holder.at("tid") == spinners[1 - i].at("tid")) behind_other_ms = ms(holder, "ns");
    }
    EXPECT_GT(behind_other_ms, 50) << report.dump();
  }
  EXPECT_GE(report.at("cpus").at(cpus[0]).at("queue_max"), 2);
}

TEST_P(Scheduler, ATaskThatMigratesItselfAHundredTimesShowsIt) {
  if (cpus.size() < 2) GTEST_SKIP() << "This needs two CPUs.";
  const Document report =
      sched(fmt::format("pin {0} repeat 50 [ pin {1} pin {0} ]", cpus[0], cpus[1]));
  EXPECT_GE(report.at("tasks").at(0).at("migrations"), 100);
  EXPECT_LE(report["tasks"][0]["migrations"], 108) << "the kernel may move it before it is pinned";
  EXPECT_GE(report.at("migrations").at(1).at("count"), 50);
}

TEST_P(Scheduler, NamesAndIdsAreRightInsideAPidNamespace) {
  Program inside = program(flags(), "children 1 [ name inner tid naps 5 ] join");
  inside.argv = Words{"unshare", "--pid", "--fork", "--mount-proc"} + inside.argv;
  const Finished finished = run_program(inside);
  if (finished.err.starts_with("unshare:")) GTEST_SKIP() << finished.err;
  const Document report = exported(finished).at("sched");
  EXPECT_EQ(report.at("tasks").size(), 2U);
  EXPECT_EQ(named(report, "inner").at(0).at("pid"), std::stoi(finished.out));
  EXPECT_EQ(named(report, "workload").at(0).at("pid"), 2);
}

TEST_P(Scheduler, AnAttachedProcessComesWithTheTasksThatAreCounted) {
  for (const bool inherit : {true, false}) {
    RunningProgram target(
        {.argv = workload("children 1 [ name old say ready repeat 5000 [ sleep 2 ] ] await "
                          "children 1 [ name young naps 3 ] threads 1 [ name thread naps 3 ] sleep "
                          "200 exit 0")});
    target.read_line();
    RunningProgram run(stat_program(
        words_of(fmt::format("-e task-clock {} --control fd:0,1 --export-json {} {} -p {}", flags(),
                             folder / "out.json", inherit ? "" : "-i", target.pid()))));
    run.write_input("ping\n");
    run.read_line();
    target.write_input("\n");
    const Finished finished = run.wait();
    const Document report = exported(finished).at("sched");
    std::set<std::string> names;
    for (const Document& task : report.at("tasks"))
      names.insert(task.at("comm").get<std::string>());
    EXPECT_EQ(names, inherit ? (std::set<std::string>{"workload", "young", "thread"})
                             : std::set<std::string>{"workload"});
    EXPECT_EQ(report.at("covers").at("tasks"), "processes");
    EXPECT_EQ(report["covers"].at("new_tasks"), inherit);
    EXPECT_EQ(report["covers"].at("all_tasks_in").at(0), "waited_behind");
    EXPECT_TRUE(mentions(
        finished.err,
        fmt::format("Covers {}process {}", inherit ? "" : "the threads of ", target.pid())));
  }
}

TEST_P(Scheduler, ACommandWithoutInheritanceIsOneThread) {
  const Document report = sched("threads 1 [ naps 3 ] children 1 [ naps 3 ]", " -i");
  EXPECT_EQ(report.at("tasks").size(), 1U);
}

TEST_P(Scheduler, CpusComeWithEverything) {
  RunningProgram other({.argv = workload("name other say ready repeat 5000 [ sleep 2 ]")});
  other.read_line();
  const Document everything = sched("name own sleep 100", " -a");
  EXPECT_GE(named(everything, "other").size() * named(everything, "own").size(), 1U);
  EXPECT_EQ(everything.at("covers").at("tasks"), "machine");
}

TEST_P(Scheduler, TheTimeBetweenRunsIsUnknownInTheRecordingToo) {
  Program repeated = program(flags() + " -r 2 --record " + folder / "perf.data", "sleep 1");
  repeated.argv.insert(repeated.argv.begin() + 1, {"--post", "sleep 0.2"});
  const Document live = exported(run_program(repeated)).at("sched");
  EXPECT_EQ(live.at("tasks").size(), 2U);
  const Words analyze{"analyze",       "--sched",           "--strict",
                      "--export-json", folder / "out.json", folder / "perf.data"};
  for (const Document& report : {live, exported(run_program(stat_program(analyze))).at("sched")}) {
    for (const Document& cpu : report.at("cpus")) EXPECT_GE(ms(cpu, "unknown_ns"), 200);
  }
}

// Made in the guest with: forge-stat -r 2 --post 'sleep 0.2' --sched --record FILE
//   -- workload name napper naps 3
TEST_F(Waiting, AnEarlierRecordingKeepsItsPause) {
  const std::string fixture = FORGE_STAT_SOURCE_DIR "/tests/fixtures/paused.data";
  const Words analyze{"analyze",       "--sched",           "--strict",
                      "--export-json", folder / "out.json", fixture};
  const Document report = exported(run_program(stat_program(analyze))).at("sched");
  EXPECT_EQ(named(report, "napper").size(), 2U);
  EXPECT_GE(ms(report.at("cpus").at(0), "unknown_ns"), 200);
}

TEST_F(Waiting, WithoutPrivilegeItUsesSwitchRecordsAndSaysWhatItCannotKnow) {
  REQUIRE_PARANOID_LEVEL_2();
  const Finished finished =
      run_program(program("--sched", "name sleeper user 30 repeat 50 [ sleep 2 ]", kNobody));
  const Document report = exported(finished).at("sched");
  EXPECT_EQ(report.at("source"), "switch_records");
  EXPECT_EQ(report.at("cpus").size(), 0U);
  const Document task = named(report, "sleeper").at(0);
  EXPECT_GE(task.at("switches_in"), 50);
  EXPECT_GE(ms(task, "run_ns"), 30);
  EXPECT_GE(ms(task, "sleep_ns"), 95);
  EXPECT_EQ(task.at("blocked_ns"), nullptr);
  EXPECT_TRUE(mentions(finished.err, "cannot know the waits after wakeups"));
}

TEST_F(Waiting, WithoutGpuTracepointsItSaysSoAndTheRunGoesOn) {
  const Finished finished = run_program(program("--gpu", "say ran"));
  const Document document = exported(finished);
  const bool has_tracepoints = file_exists("/sys/kernel/tracing/events/gpu_scheduler");
  EXPECT_EQ(finished.out, "ran\n");
  EXPECT_EQ(document.at("counts").at(0).at("status"), "counted");
  EXPECT_EQ(document.contains("gpu"), has_tracepoints);
  EXPECT_EQ(static_cast<bool>(mentions(finished.err, "no gpu_scheduler tracepoints")),
            !has_tracepoints);
}

}  // namespace
}  // namespace forge_stat::capture
