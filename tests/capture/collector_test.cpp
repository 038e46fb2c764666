// The BPF collector on the real kernel: against known counts, and against the samples of one run.

#include <csignal>
#include <map>

#include "capture/bpf.hpp"
#include "command/cgroup.hpp"
#include "command/exported.hpp"

namespace forge_stat::capture {
namespace {

using nlohmann::json;

class Collector : public ExportingTest {
 protected:
  void SetUp() override { REQUIRE_BPF(); }

  json exported(const Program& program) {
    finished = run_program(program);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return document();
  }

  json run(const std::string& options, const Words& command) {
    return exported(exporting("-e task-clock " + options, Words{"--"} + command));
  }

  // The row with that value under `key`, or else null.
  static json find(const json& rows, const char* key, const json& value) {
    for (const json& row : rows) {
      if (row.at(key) == value) return row;
    }
    return {};
  }

  static int getppids(const json& document) {
    const json row = find(document.at("syscalls"), "name", "getppid");
    return row.is_null() ? 0 : row.at("calls").get<int>();
  }

  Finished finished;
};

// The tolerance that docs/collectors.md states. The two read the clock at different moments of
// each event, and the machine may hold a CPU up in between.
void expect_close(const json& bpf, const json& samples, const char* key, double events) {
  const double truth = samples.at(key);
  const double each_ns = getenv("FORGE_STAT_GUEST") != nullptr ? 50e3 : 10e3;
  EXPECT_NEAR(bpf.at(key).get<double>(), truth, 0.02 * truth + events * each_ns + 2e6)
      << key << " of " << bpf << " against " << samples;
}

TEST_F(Collector, AgreesWithTheSamplesOfTheSameRun) {
  const json bpf = run("--collector bpf --sched --syscalls --record perf.data -m 16M",
                       workload("children 2 [ name mover repeat 10 [ pin 0 naps 2 ] ] "
                                "children 2 [ pin 0 name spinner user 60 getppid 500 ] "
                                "threads 2 [ name sleeper repeat 20 [ sleep 2 ] ] join"));
  const json samples = exported(exporting("analyze --sched --syscalls", {"perf.data"}));
  ASSERT_EQ(bpf["sched"]["source"], "bpf");
  ASSERT_EQ(samples["sched"]["source"], "tracepoints");
  // Some virtual machines drop an event now and then, which each reports as a gap.
  const int gaps = bpf["sched"]["gaps"].get<int>() + samples["sched"]["gaps"].get<int>();

  ASSERT_EQ(bpf["sched"]["tasks"].size(), 7U);
  for (const json& ours : bpf["sched"]["tasks"]) {
    if (ours["comm"] == "workload") continue;  // It lives on both sides of the windows' edges.
    const json theirs = find(samples["sched"]["tasks"], "tid", ours["tid"]);
    for (const char* key : {"pid", "comm"}) EXPECT_EQ(ours.at(key), theirs.at(key));
    for (const char* key : {"switches_in", "waits", "migrations"})
      EXPECT_NEAR(ours.at(key).get<int>(), theirs.at(key).get<int>(), gaps) << key;
    if (ours["unknown_ns"] != 0 || theirs["unknown_ns"] != 0) continue;
    const double switches = ours["switches_in"];
    for (const char* key : {"run_ns", "wait_ns", "sleep_ns", "blocked_ns", "wait_max_ns"})
      expect_close(ours, theirs, key, switches);
    for (const json& holder : theirs["waited_behind"]) {
      const json same = find(ours["waited_behind"], "tid", holder["tid"]);
      if (holder["comm"] == "spinner" && holder["ns"] > 10e6)
        expect_close(same, holder, "ns", switches);
    }
  }

  EXPECT_EQ(getppids(bpf), 1000);
  EXPECT_EQ(bpf["syscalls"].size(), samples["syscalls"].size());
  for (const json& theirs : samples["syscalls"]) {
    const json ours = find(bpf["syscalls"], "name", theirs["name"]);
    for (const char* key : {"calls", "errors", "top_errno"})
      EXPECT_EQ(ours.at(key), theirs.at(key)) << theirs;
    expect_close(ours, theirs, "total_ns", theirs["calls"]);
  }
}

TEST_F(Collector, LeavesOutWhatAnEarlierRunLeftRunning) {
  const std::string script =
      "[ -e first ] && exec sleep 0.6; : >first; " + workload_line("sleep 200 getppid 500") + " &";
  // Each shell makes the call once.
  EXPECT_EQ(getppids(run("--syscalls -r 2", {"sh", "-c", script})), 2);
}

TEST_F(Collector, ATaskThatHangsInItsOwnCodeHasTheLongestGap) {
  for (const std::string options : {"samples", "bpf", "bpf --sched"}) {
    const json gap = run("--syscalls --timeout 500 --collector " + options,
                         {"sh", "-c", "while :; do :; done"})["syscall_details"]["longest_gap"];
    EXPECT_GT(gap["ns"], 200e6) << options;
  }
}

TEST_F(Collector, IsChosenUnlessSomethingNeedsTheSamples) {
  const std::map<std::string, std::string> sources{{"", "bpf"},
                                                   {"--gpu", "bpf"},
                                                   {"--record perf.data", "tracepoints"},
                                                   {"--timeline run.json", "tracepoints"},
                                                   {"--trace page-faults", "tracepoints"}};
  for (const auto& [options, source] : sources) {
    EXPECT_EQ(run("-v --sched " + options, workload("naps 1"))["sched"]["source"], source);
    EXPECT_TRUE(mentions(finished.err, source == "bpf" ? "collector: bpf" : "summary needs them"));
  }
  expect_refused(run_stat("--collector ebpf --sched", "say ran"), "auto, bpf or samples");
  expect_refused(run_stat("--collector bpf", "say ran"), "needs one of them");
}

TEST_F(Collector, SaysWhyItCannotBeUsed) {
  expect_refused(run_stat("-n --collector bpf --sched", "say ran", kNobody), "CAP_BPF");
  EXPECT_TRUE(mentions(run_stat("--explain -n --sched", "", kNobody).out, "CAP_BPF"));
  EXPECT_TRUE(
      mentions(run_program(stat_program({"check", "foreign-leader"}, kNobody)).out, "CAP_BPF"));

  Program hidden = in_shell("mount -t tmpfs none /sys/kernel/btf && exec \"$@\"",
                            exporting("-v -e task-clock --sched", workload("naps 1")));
  hidden.argv = Words{"unshare", "-m"} + hidden.argv;
  EXPECT_EQ(exported(hidden)["sched"]["source"], "tracepoints");
  EXPECT_TRUE(mentions(finished.err, "collector: samples, because the kernel has no BTF"));
}

TEST_F(Collector, CountsTheCallsOfItsTargetOnly) {
  RunningProgram other({.argv = workload("say ready repeat 50000 [ getppid 1 sleep 1 ]")});
  other.read_line();
  const Words family = workload("getppid 1 threads 1 [ getppid 10 ] children 1 [ getppid 100 ]");
  EXPECT_EQ(getppids(run("--syscalls -r 2", family)), 222);
  EXPECT_EQ(document()["syscall_details"]["source"], "bpf");
  EXPECT_EQ(find(document()["syscalls"], "name", "exit_group")["calls"], 4);
  EXPECT_EQ(getppids(run("--syscalls -i", family)), 1);
  EXPECT_GE(getppids(run("--syscalls -a", family)), 111);
}

TEST_F(Collector, FollowsAnAttachedProcessThroughItsWindows) {
  for (const auto& [option, calls] : {std::pair("", 20), std::pair("--children", 22)}) {
    RunningProgram target(
        {.argv = workload("children 1 [ say ready repeat 4 [ await getppid 1 say done ] ] join "
                          "repeat 4 [ await getppid 10 say done ] await")});
    target.read_line();
    RunningProgram stat(exporting(
        fmt::format("-n --syscalls -D -1 --control fd:0,1 {} -p {}", option, target.pid()), {}));
    for (int step = 0; step < 8; ++step) {
      stat.write_input(step % 2 == 0 ? "enable\n" : "disable\n");
      stat.read_line();
      target.write_input("\n");
      target.read_line();
    }
    target.close_input();
    EXPECT_EQ(stat.wait().status, 0);
    EXPECT_EQ(getppids(document()), calls);
  }
}

TEST_F(Collector, CountsTheCallsOfACgroup) {
  const Cgroup cgroup("calls");
  if (!cgroup.exists()) GTEST_SKIP() << "No cgroup can be made here.";
  const std::string script = cgroup.running("getppid 7") + workload_line("getppid 100");
  EXPECT_EQ(getppids(run("--syscalls -G " + cgroup.name(), {"sh", "-c", script})), 7);
}

TEST_F(Collector, ShowsACallInProgressApartAndWhereItSleeps) {
  RunningProgram stat(exporting("-n --sched --syscalls --timeout 1500", workload("await")));
  stat.wait();
  const json details = document()["syscall_details"];
  const json& call = details["in_progress"].at(0);
  EXPECT_EQ(call["name"], "read");
  const json slept = find(details["sleeps"].at(0)["calls"], "name", "read");
  EXPECT_GT(slept.at("sleep_ns"), 0.5 * call["ns"].get<double>());
  EXPECT_LE(slept["sleep_ns"], call["ns"]);
}

TEST_F(Collector, GivesEachIntervalItsOwnFigures) {
  run("--sched --syscalls -I 100",
      workload("name early getppid 777 sleep 350 name late getppid 555"));
  std::vector<std::string> counts;
  for (const std::string& line : lines_of(finished.err)) {
    const Words cells = words_of(line);
    if (line.starts_with("#") && cells.size() > 3 && cells[2] == "getppid")
      counts.push_back(cells[3]);
  }
  int sum = 0;
  for (const std::string& count : counts) sum += std::stoi(count);
  EXPECT_GE(counts.size(), 2U) << finished.err;
  EXPECT_EQ(sum, 777 + 555);
  const json task = document()["sched"]["tasks"].at(0);
  EXPECT_NEAR(task["sleep_ns"].get<double>() + task["unknown_ns"].get<double>(), 350e6, 100e6);
}

TEST_F(Collector, ReportsAFullMapAsALoss) {
  // The smallest map has room for a few dozen tasks, or a few hundred with large pages.
  run("--sched -m 1", workload(fmt::format("threads {} [ sleep 300 ]", getpagesize() / 100)));
  EXPECT_TRUE(mentions(codes(), "!bpf_map_full"));
  EXPECT_TRUE(mentions(finished.err, "map of tasks was full; try -m"));
}

TEST_F(Collector, LeavesNothingLoadedEvenIfItIsKilled) {
  RunningProgram stat(stat_program("-n --sched --syscalls", "say ready await"));
  stat.read_line();
  std::vector<std::uint32_t> programs;
  const std::string descriptors = fmt::format("/proc/{}/fdinfo/", stat.pid());
  for (const std::string& fd : list_folder_or_empty(descriptors)) {
    for (const std::string& line : lines_of(read_file(descriptors + fd).value_or(""))) {
      if (line.starts_with("prog_id:")) programs.push_back(std::stoi(line.substr(8)));
    }
  }
  const auto is_loaded = [](std::uint32_t id) {
    constexpr int kGetProgramById = 13;
    std::array<std::uint32_t, 3> request{id};
    return bool(Fd(static_cast<int>(syscall(SYS_bpf, kGetProgramById, &request, sizeof(request)))));
  };
  ASSERT_GE(std::ranges::count_if(programs, is_loaded), 9);
  stat.signal(SIGKILL);  // Its command lives on.
  for (int i = 0; i < 3000 && std::ranges::any_of(programs, is_loaded); ++i) usleep(10'000);
  EXPECT_EQ(std::ranges::count_if(programs, is_loaded), 0);
}

using CollectorMemory = Collector;

TEST_F(CollectorMemory, IsLeftOutOfTheCommandsPeak) {
  constexpr double kMib = 1 << 20;
  const auto peak = [](const std::string& options) {
    return rows_of(run_program(stat_program("-x, -e max_rss " + options, "rss 3"))).at(0).count();
  };
  EXPECT_NEAR(peak("--collector bpf --sched"), peak(""), kMib);
}

TEST_F(CollectorMemory, StaysFlatOverAHundredThousandTasks) {
  RunningProgram stat(exporting("-n --sched --syscalls -I 100 -o /dev/null",
                                workload("repeat 1000 [ threads 20 [ ] join ] say early await "
                                         "repeat 4000 [ threads 20 [ ] join ] say late await")));
  const auto peak_kib = [&] {
    stat.read_line();
    const Words status = words_of(read_file(fmt::format("/proc/{}/status", stat.pid())).value());
    stat.write_input("\n");
    return std::stoi(std::ranges::find(status, "VmHWM:")[1]);
  };
  const int early = peak_kib();
  // 80,000 tasks later, 32 bytes for each would show.
  EXPECT_LT(peak_kib() - early, 2500);
  EXPECT_EQ(stat.wait().status, 0);
  EXPECT_EQ(find(document()["syscalls"], "name", "exit")["calls"], 100'000) << codes();
}

}  // namespace
}  // namespace forge_stat::capture
