// Sampling on the real kernel, around a workload whose counts are known.

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <nlohmann/json.hpp>

#include "command/cgroup.hpp"
#include "command/driver.hpp"

namespace forge_stat::capture {
namespace {

using Document = nlohmann::json;

Document row_of(const Document& window, std::string_view event) {
  for (const Document& row : window.at("events")) {
    if (row.at("event") == event) return row;
  }
  throw std::runtime_error(fmt::format("no {} in {}", event, window.dump()));
}

void expect_exactly(const Document& trace, std::string_view event, int hits) {
  const Document row = row_of(trace, event);
  EXPECT_EQ(row.at("samples"), hits);
  EXPECT_EQ(row.at("count"), hits);
  EXPECT_EQ(row.at("lost"), 0);
}

std::map<std::string, int> samples_by_event(const Document& trace) {
  std::map<std::string, int> samples;
  for (const Document& row : trace.at("events")) samples[row.at("event")] = row.at("samples");
  return samples;
}

std::size_t lines_with(const std::string& text, const Words& phrases) {
  const Words lines = lines_of(text);
  return std::count_if(lines.begin(), lines.end(), [&](const std::string& line) {
    return std::all_of(phrases.begin(), phrases.end(), [&](const std::string& phrase) {
      return line.find(phrase) != std::string::npos;
    });
  });
}

class Live : public CommandTest {
 protected:
  [[nodiscard]] std::string exporting(std::string_view options) const {
    return fmt::format("--export-json {} {}", folder / "out.json", options);
  }
  [[nodiscard]] Document exported() const {
    return Document::parse(read_file(folder / "out.json").value());
  }
  [[nodiscard]] Document trace_of(const Finished& finished, int status = 0) const {
    EXPECT_EQ(finished.status, status) << finished.err;
    return exported().at("trace");
  }
  [[nodiscard]] Document trace(std::string_view options, std::string_view steps) const {
    return trace_of(run_stat(exporting(options), steps));
  }
  [[nodiscard]] Document analyze(const std::string& path, std::string_view options = "") const {
    return trace_of(
        run_program(stat_program(Words{"analyze"} + words_of(exporting(options)) + Words{path})));
  }
  [[nodiscard]] std::size_t file_size() const { return read_file(file).value().size(); }

  const Oracle oracle = Oracle::of();
  const std::string sampling = "--trace " + oracle.event + " ";
  const std::string file = folder / "perf.data";
  const std::string recording = sampling + "--record " + file + " ";
};

TEST_F(Live, SamplesEveryHitAndLeavesTheCountsExact) {
  // In a group that a clock leads, the kernel can skip or repeat a hit when another test switches a
  // tracepoint on the same CPU. docs/tracing.md has the details.
  const Finished finished =
      run_stat(exporting(sampling + fmt::format("-x, -e {{{},task-clock}}", oracle.event)),
               oracle.times(1000));
  expect_exactly(trace_of(finished), oracle.event, 1000);
  EXPECT_EQ(rows_of(finished).at(0).value, "1000");
  EXPECT_FALSE(mentions(exported().at("diagnostics").dump(), "totals_differ"));

  const std::string text = run_stat(sampling, oracle.times(1000)).err;
  EXPECT_LT(text.find("task-clock"), text.find("seconds time elapsed"));
  EXPECT_TRUE(mentions(text.substr(text.find("seconds time elapsed")), "1000 samples"));
}

TEST_F(Live, AccountsForEveryLostSample) {
  RunningProgram run(stat_program(exporting("-m 1 --trace faults/period=1/u " + recording),
                                  "say on await faults 500" + oracle.times(5000) + "say done"));
  run.read_line();
  run.signal(SIGSTOP);
  while (read_file(fmt::format("/proc/{}/stat", run.pid())).value().find(") T") ==
         std::string::npos) {
    sleep_ns(kMillisecond);
  }
  run.close_input();
  run.read_line();
  run.signal(SIGCONT);
  const Finished finished = run.wait();
  const Document live = trace_of(finished);
  EXPECT_TRUE(mentions(finished.err, "try -m"));
  if (row_of(live, oracle.event).at("lost").is_null()) GTEST_SKIP() << "Linux 6.0 is needed.";
  EXPECT_EQ(row_of(live, oracle.event).at("count"), 5000);
  const Document recorded = analyze(file);
  for (const Document& row : live.at("events")) {
    EXPECT_GT(row.at("lost"), 0);
    EXPECT_EQ(row.at("samples").get<int>() + row.at("lost").get<int>(), row.at("count"));
    EXPECT_EQ(row_of(recorded, row.at("event").get<std::string>()).at("lost"), row.at("lost"));
  }
}

TEST_F(Live, FollowsDescendantsUnlessToldNotTo) {
  const std::string steps =
      fmt::format("{0} threads 2 [ {0} ] join children 3 [ {0} ]", oracle.times(10));
  expect_exactly(trace(sampling, steps), oracle.event, 60);
  expect_exactly(trace(sampling + "-i", steps), oracle.event, 10);
}

TEST_F(Live, AttachesToProcessesAndThreads) {
  for (const auto& [flag, hits] : {std::pair{"-p", 30}, {"-t", 10}}) {
    RunningProgram target({workload(fmt::format("threads 1 [ say on await {} ] await {}",
                                                oracle.times(20), oracle.times(10)))});
    target.read_line();
    RunningProgram run(stat_program(words_of(exporting(
        fmt::format("{} --trace-by comm --control fd:0,1 {} {}", sampling, flag, target.pid())))));
    run.write_input("ping\n");
    run.read_line();
    target.close_input();
    const Document live = trace_of(run.wait());
    expect_exactly(live, oracle.event, hits);
    EXPECT_EQ(live.at("covers").at("tasks"), hits == 30 ? "processes" : "threads");
    EXPECT_EQ(live.at("fields").at(0).at("top").at(0).at("value"), "workload");
  }
}

TEST_F(Live, SamplesCpusAndCgroups) {
  REQUIRE_ROOT("sample CPUs");
  if (sysconf(_SC_NPROCESSORS_ONLN) < 2) GTEST_SKIP() << "Two CPUs are needed.";
  const std::string name = fmt::format("live{}", getpid());
  const std::string ours = fmt::format("{} --filter comm==\"{}\" ", sampling, name);
  const std::string steps = "name " + name + " pin 0 getppid 100 pin 1 getppid 11";
  expect_exactly(trace(ours + "-a", steps), kGetppid, 111);
  expect_exactly(trace(ours + "-C 1", steps), kGetppid, 11);

  const Cgroup cgroup("live");
  if (!cgroup.exists()) GTEST_SKIP() << "No version 2 cgroup can be made here.";
  const Words command{"sh", "-c", cgroup.running(steps) + workload_line(steps)};
  const Finished finished = run_program(
      stat_program(words_of(exporting(ours + "-a -e cs -G " + cgroup.name())) + command));
  expect_exactly(trace_of(finished), kGetppid, 111);
}

TEST_F(Live, SamplesOnlyInsideTheWindow) {
  Program program =
      in_shell("mkfifo ctl ack; exec \"$@\" 8<>ctl 9<>ack",
               stat_program(exporting(sampling + "-D -1 --control fd:8,9"),
                            fmt::format("{0} control 8 9 enable {1} control 8 9 disable {0} "
                                        "control 8 9 enable {1}",
                                        oracle.times(100), oracle.times(7))));
  program.folder = folder.path();
  expect_exactly(trace_of(run_program(program)), oracle.event, 14);

  EXPECT_EQ(trace(sampling + "-D 60000", oracle.times(5)).at("samples"), 0);
  const Document timed =
      trace(sampling + "--timeout 500", oracle.times(5) + "sleep 60000" + oracle.times(5));
  expect_exactly(timed, oracle.event, 5);
}

TEST_F(Live, IntervalsAddUpToTheTotal) {
  const Document live = trace(sampling + "-I 40 --trace-by comm",
                              fmt::format("repeat 10 [ {} sleep 20 ]", oracle.times(100)));
  expect_exactly(live, oracle.event, 1000);
  std::uint64_t samples = 0;
  std::uint64_t ns = 0;
  std::size_t busy = 0;
  for (const Document& interval : live.at("intervals")) {
    samples += interval.at("samples").get<std::uint64_t>();
    ns += interval.at("window").at("duration_ns").get<std::uint64_t>();
    busy += interval.at("samples") > 0 ? 1 : 0;
  }
  EXPECT_EQ(samples, 1000U);
  EXPECT_EQ(ns, live.at("window").at("duration_ns"));
  EXPECT_GT(busy, 1U);
}

TEST_F(Live, TakesPeriodsAndFrequencies) {
  const Document live =
      trace("--trace faults/period=10/u,cpu-clock/freq=100/u", "pin 0 faults 2000 user 200");
  const Document faults = row_of(live, "faults/period=10/u");
  EXPECT_NEAR(faults.at("samples"), faults.at("count").get<double>() / 10, 3);
  const Document clock = row_of(live, "cpu-clock/freq=100/u");
  EXPECT_GT(clock.at("samples"), 0);
  EXPECT_LE(clock.at("samples"), clock.at("count").get<double>() / 1e7 + 2);
}

TEST_F(Live, SaysWhenPeriodsPassWithoutASample) {
  const auto complains = [&](std::string_view steps) {
    const Finished finished = run_stat("-e task-clock --trace faults/period=200/u", steps);
    return static_cast<bool>(mentions(finished.err, "was sampled in only"));
  };
  EXPECT_FALSE(complains("faults 4000"));
  // Each thread starts a period of its own, and none completes it.
  const std::size_t threads = 40 + 4 * static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_TRUE(complains(fmt::format("threads {} [ faults 100 ]", threads)));
}

TEST_F(Live, PairsSpansAndProfilesFields) {
  REQUIRE_ROOT("use tracepoints");
  const Document live =
      trace(sampling +
                "--trace-span syscalls:sys_enter_getppid,syscalls:sys_exit_getppid --trace-by comm",
            "getppid 30 threads 1 [ name other getppid 70 ]");
  EXPECT_EQ(live.at("events").size(), 2U);
  EXPECT_EQ(live.at("spans").at(0).at("pairs"), 100);
  EXPECT_EQ(live.at("spans").at(0).at("unpaired"), 0);
  EXPECT_EQ(live.at("fields").at(0).at("top"), Document::parse(R"([
      {"value": "other", "samples": 70, "weight": 70},
      {"value": "workload", "samples": 30, "weight": 30}])"));
}

TEST_F(Live, AnUnsupportedEventCostsOnlyItsRow) {
  const std::string options = fmt::format("--trace {} {}", kUnsupported, recording);
  const Document live = trace(options, oracle.times(9));
  EXPECT_EQ(row_of(live, kUnsupported).at("status"), "not_supported");
  expect_exactly(live, oracle.event, 9);
  EXPECT_EQ(analyze(file).at("samples"), 9);
  expect_refused(run_stat("--strict -e task-clock " + options, "say ran"), "cannot be sampled");
}

TEST_F(Live, AnOrdinaryUserGetsNoFalseZero) {
  REQUIRE_PARANOID_LEVEL_2();
  Program program = stat_program(exporting(fmt::format("--trace cs,faults/period=1/,{}", kStores)),
                                 "store 100 naps 5", ordinary_user());
  program.before_exec = [] {
    const rlimit none{};
    setrlimit(RLIMIT_MEMLOCK, &none);
  };
  const Finished finished = run_program(program);
  const Document live = trace_of(finished);
  expect_exactly(live, kStores, 100);
  EXPECT_EQ(row_of(live, "cs").at("status"), "not_supported");
  EXPECT_GT(row_of(live, "faults/period=1/u").at("samples"), 0);
  EXPECT_TRUE(mentions(finished.err, "no more memory may be locked"));
}

TEST_F(Live, RefusesBadRequestsBeforeTheCommandRuns) {
  folder.write("perf.data", "precious");
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {"--trace user_time", "tool event"},
           {"--trace-by comm", "--trace-by needs"},
           {"--record " + file, "--record needs"},
           {recording + "--trace-by nonesuch", "no event has a field"},
           {recording + "-m 0", "pages"},
           {recording + "--max-trace-size 1X", "a size"},
           {recording + "--max-trace-size 100", "alone takes"},
           {sampling + "--record " + folder / "no/where", "cannot record"}}) {
    expect_refused(run_stat(options, "say ran"), cause);
  }
  EXPECT_EQ(run_program(stat_program(words_of(recording + folder / "absent"))).status, 127);
  EXPECT_EQ(read_file(file), "precious");
  EXPECT_TRUE(mentions(run_stat("--explain --trace faults/period=7/", "").out, "period=7"));
}

TEST_F(Live, ItsRecordingOfSeveralRunsAgreesWithIt) {
  folder.write("perf.data", std::string(1 << 20, 'x'));
  const Document live = trace(recording + "-r 3 --trace faults/period=1/u,cpu-clock:u",
                              oracle.times(3000) + "user 9");
  expect_exactly(live, oracle.event, 9000);
  const Document recorded = analyze(file);
  EXPECT_EQ(samples_by_event(recorded), samples_by_event(live));
  EXPECT_EQ(recorded.at("truncated"), false);
  struct stat status{};
  ASSERT_EQ(stat(file.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
}

TEST_F(Live, BothPerfsReadItsRecordings) {
  REQUIRE_ROOT("use tracepoints");
  const Finished newer = run_program({{FORGE_STAT_SOURCE_DIR "/scripts/lib/perf-6.12"}});
  Words perfs{"perf"};
  if (newer.status == 0) perfs.push_back(fmt::format("{}/usr/bin/perf", trim(newer.out)));
  for (const char* options : {"-r 2", "-r 2 --max-trace-size 32K"}) {
    const Document live = trace(recording + "--trace task:task_rename,faults/period=1/ " + options,
                                "name known getppid 1000");
    const auto samples = samples_by_event(analyze(file));
    EXPECT_EQ(samples == samples_by_event(live), live.at("truncated") == false);
    for (const std::string& perf : perfs) {
      const Finished script = run_program({{perf, "script", "-i", file}});
      EXPECT_EQ(script.status, 0) << script.err;
      EXPECT_EQ(lines_with(script.out, {" known ", kGetppid}), samples.at(kGetppid));
      EXPECT_EQ(lines_with(script.out, {"faults/period=1/"}), samples.at("faults/period=1/"));
      EXPECT_TRUE(mentions(script.out, "oldcomm=workload newcomm=known"));
    }
  }
  if (newer.status == 0) return;
  ASSERT_NE(environment_value("CI"), "true") << "perf 6.12 cannot be fetched: " << newer.err;
  GTEST_SKIP() << "Debian's perf 6.12 cannot be fetched.";
}

TEST_F(Live, TheCapOrAFullDiskTruncatesOnlyTheFile) {
  constexpr std::size_t kLimit = 100 << 10;
  for (const bool full_disk : {false, true}) {
    Program program = stat_program(
        exporting(recording + (full_disk ? "" : "--max-trace-size 100kb")), oracle.times(5000));
    program.before_exec = [&] {
      const rlimit limit{kLimit, kLimit};
      if (full_disk) setrlimit(RLIMIT_FSIZE, &limit);
    };
    const Document live = trace_of(run_program(program), full_disk ? kOwnFailure : 0);
    expect_exactly(live, oracle.event, 5000);
    EXPECT_EQ(live.at("truncated"), true);
    EXPECT_LE(file_size(), kLimit);
    EXPECT_GT(file_size(), kLimit - 1024);
    const Document recorded = analyze(file);
    EXPECT_EQ(recorded.at("truncated"), true);
    EXPECT_GT(row_of(recorded, oracle.event).at("samples"), 1000);
  }
  const Finished finished = run_stat(exporting(sampling + "--record /dev/full"), oracle.times(7));
  expect_exactly(trace_of(finished, kOwnFailure), oracle.event, 7);
  EXPECT_TRUE(mentions(finished.err, "No space left"));
}

TEST_F(Live, CtrlCLeavesAWholeFile) {
  RunningProgram run(stat_program(recording, oracle.times(1000) + "say done await"));
  run.read_line();
  run.signal_group(SIGINT);
  EXPECT_EQ(run.wait().status, 128 + SIGINT);
  const Document recorded = analyze(file);
  EXPECT_EQ(recorded.at("samples"), 1000);
  EXPECT_EQ(recorded.at("truncated"), false);
}

TEST_F(Live, SigkillLeavesTheSamplesThatWereWrittenAndTheirNames) {
  RunningProgram run(stat_program(recording, oracle.times(100000) + "say done await"));
  run.read_line();
  const auto written = [&] { return read_file(file).value().find_last_not_of('\0') + 1; };
  for (int tries = 0; tries < 3000 && written() < 100'000; ++tries) usleep(10'000);
  run.signal_group(SIGKILL);
  EXPECT_EQ(run.wait().signal, SIGKILL);
  const Document recorded = analyze(file);
  EXPECT_EQ(recorded.at("truncated"), true);
  EXPECT_GT(row_of(recorded, oracle.event).at("samples"), 100);
  EXPECT_LE(row_of(recorded, oracle.event).at("samples"), 100000);
  EXPECT_EQ(exported().at("diagnostics").at(0).at("code"), "perf_data_cut_short");
}

TEST_F(Live, SigkillOfAQuietRunLosesOnlyTheLastSecond) {
  RunningProgram run(stat_program(recording, oracle.times(100) + "sleep 2500 say done await"));
  run.read_line();
  run.signal_group(SIGKILL);
  EXPECT_EQ(run.wait().signal, SIGKILL);
  EXPECT_EQ(row_of(analyze(file), oracle.event).at("samples"), 100);
}

// Made in the guest with: forge-stat --trace syscalls:sys_enter_getppid --record FILE
//   -- workload getppid 20 threads 1 [ name second getppid 5 ]
TEST_F(Live, AnEarlierRecordingStillOpensWhole) {
  const Document recorded =
      analyze(FORGE_STAT_SOURCE_DIR "/tests/fixtures/recorded.data", "--strict --trace-by comm");
  EXPECT_EQ(samples_by_event(recorded), (std::map<std::string, int>{{kGetppid, 25}}));
  EXPECT_EQ(recorded.at("fields").at(0).at("top"), Document::parse(R"([
      {"value": "workload", "samples": 20, "weight": 20},
      {"value": "second", "samples": 5, "weight": 5}])"));
}

TEST_F(Live, SaysWhenTheCountAndTheSamplersTotalDiffer) {
  const Document total =
      row_of(trace("-e cpu-clock:u --trace cpu-clock:u", "user 20"), "cpu-clock:u").at("count");
  const Document counted = exported().at("counts").at(0).at("value");
  const std::string both = fmt::format("{} in the counts, but of {}", counted.dump(), total.dump());
  EXPECT_EQ(static_cast<bool>(mentions(exported().at("notes").dump(), both)), total != counted);
}

// At a frequency, a burst gets few samples with long periods, and each slow fault gets its own.
TEST_F(Live, SharesGoByPeriodsLiveAndInTheRecording) {
  const Document live = trace("--trace faults:u --trace-by comm --record " + file,
                              "children 1 [ name burst faults 20000 ] join "
                              "repeat 300 [ children 1 [ name trickle faults 5 sleep 1 ] join ]");
  const Document top = live.at("fields").at(0).at("top");
  EXPECT_EQ(top.at(0).at("value"), "burst");
  EXPECT_NEAR(top[0].at("weight").get<double>(), 20'000, 8000);
  EXPECT_EQ(analyze(file, "--trace-by comm").at("fields").at(0).at("top"), top);

  const Document fixed =
      trace("--trace faults/period=100/u --trace-by comm", "pin 0 name fixed faults 5000");
  EXPECT_NEAR(fixed.at("fields").at(0).at("top").at(0).at("weight").get<double>(), 5000, 100);
}

TEST_F(Live, ShowsTheAddressOfAFaultInHexadecimal) {
  REQUIRE_ROOT("use tracepoints");
  if (!file_exists("/sys/kernel/tracing/events/exceptions")) GTEST_SKIP() << "Only x86 has it.";
  const Finished finished = run_stat(
      exporting(
          "--trace exceptions:page_fault_user --filter address==0x10000000 --trace-by address"),
      "store 1");
  const Document field = trace_of(finished).at("fields").at(0);
  EXPECT_EQ(field.at("top").at(0).at("value"), 0x10000000);
  EXPECT_EQ(field.at("quantiles"), nullptr);
  EXPECT_TRUE(mentions(finished.err, "100.0%  0x10000000"));
}

// A timer starts in the task that sleeps, and expires in whichever task runs then.
TEST_F(Live, FindsTheEndsOfSpansOutsideTheTarget) {
  REQUIRE_ROOT("sample every CPU");
  const std::string span = "--trace-span timer:hrtimer_start,timer:hrtimer_expire_entry";
  const Document keyed =
      trace(span + ",hrtimer --record " + file, "repeat 40 [ sleep 2 ]").at("spans").at(0);
  EXPECT_GE(keyed.at("pairs"), 40);
  EXPECT_EQ(keyed.at("ends_from_all_tasks"), true);
  EXPECT_EQ(analyze(file, span + ",hrtimer").at("spans").at(0), keyed);

  EXPECT_EQ(trace("-a " + span + ",hrtimer", "sleep 1").at("spans").at(0).at("ends_from_all_tasks"),
            false);
  EXPECT_TRUE(mentions(run_stat(span, "repeat 40 [ sleep 2 ]").err, "without a partner"));
}

}  // namespace
}  // namespace forge_stat::capture
