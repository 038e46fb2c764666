// Gates without evidence, results and files that could be lost, and hangs.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "command/exported.hpp"

namespace forge_stat {
namespace {

class Baselines : public ExportingTest {
 protected:
  // Each command reads its number of hits from the file of its name.
  Words command(const std::string& name) {
    return {"sh", "-c", fmt::format("read n <{}; exec {} $n", name, workload_line(oracle.step))};
  }

  void save_both() {
    folder.write("a", "100\n");
    folder.write("b", "300\n");
    ASSERT_EQ(
        run_program(exporting("compare -r 2 -e " + oracle.event, {line("a"), line("b")})).status,
        0);
  }

  Finished gate(const std::string& name) {
    return run_program(exporting(
        fmt::format("--quiet -r 2 -e {0} --baseline out.json --fail-if {0}>+5%", oracle.event),
        command(name)));
  }

  const Oracle oracle = Oracle::of();

 private:
  std::string line(const std::string& name) {
    std::string script = command(name)[2];
    script.insert(script.find('$'), "\\");
    return "sh -c \"" + script + "\"";
  }
};

TEST_F(Baselines, AGateRefusesAFileOfOtherCommands) {
  save_both();
  folder.write("c", "1\n");
  expect_refused(gate("c"), "none of them is this one");
}

TEST_F(Baselines, AFailedGateLeavesTheBaselineSoThatARetryFailsToo) {
  save_both();
  const std::string before = read_file(folder / "out.json").value();
  folder.write("b", "400\n");
  EXPECT_EQ(gate("b").status, 1);
  EXPECT_EQ(read_file(folder / "out.json"), before);
  EXPECT_EQ(gate("b").status, 1);
}

TEST_F(Baselines, APassedGateReplacesOnlyItsOwnCommand) {
  save_both();
  const nlohmann::json other = row(0);
  const int more = row(1)["value"].get<int>() - 300;  // The shell's own.
  folder.write("b", "200\n");
  EXPECT_EQ(gate("b").status, 0);
  EXPECT_EQ(document()["commands"].size(), 2U);
  ASSERT_EQ(document()["counts"].size(), 2U);
  EXPECT_EQ(row(0), other);
  EXPECT_EQ(row(1)["value"], 200 + more);
  EXPECT_EQ(row(1)["command_index"], 1);
  folder.write("b", "250\n");
  EXPECT_EQ(gate("b").status, 1);
  EXPECT_EQ(gate("a").status, 0);
}

using Results = ExportingTest;

// The program deletes itself in its third run.
TEST_F(Results, RunsAreKeptWhenALaterOneCannotStart) {
  for (const bool comparing : {false, true}) {
    folder.write("log", "");
    folder.write("program", "#!/bin/sh\nprintf x >>log; [ $(wc -c <log) -lt 3 ] || rm program\n");
    chmod((folder / "program").c_str(), 0755);
    const Finished finished =
        run_program(comparing ? exporting("compare -r 5 -e faults", {"true", "./program"})
                              : exporting("-r 5 -e faults --trace cpu-clock", {"./program"}));
    EXPECT_EQ(finished.status, 127) << finished.err;
    EXPECT_TRUE(mentions(finished.err, "cannot run"));
    EXPECT_TRUE(mentions(finished.out + finished.err, "3 runs"));
    EXPECT_EQ(row(0)["runs"].size(), 3U);
    EXPECT_EQ(document()["exit_status"], 127);
    EXPECT_TRUE(mentions(codes(), "!runs_aborted"));
  }
}

constexpr const char* kOneSample = "app 1 [000] 1.000000: cpu-clock: \n";

TEST_F(Results, ARecordingOnStandardInputIsNotOverwritten) {
  folder.write("s.data", kOneSample);
  expect_refused(
      run_program(in_shell("exec \"$@\" <s.data", exporting("analyze -o s.data", {"-"}))),
      "would destroy");
  EXPECT_EQ(read_file(folder / "s.data"), kOneSample);
}

TEST_F(Results, ADanglingLinkLeadsToItsFile) {
  ASSERT_EQ(symlink("out.json", (folder / "link").c_str()), 0);
  expect_refused(run_program(exporting("-o link", workload("say ran"))), "the same file");
  EXPECT_EQ(run_stat("-e faults --export-json " + folder / "link", "").status, 0);
  EXPECT_EQ(row(0)["status"], "counted");
}

// With a limit of 0 bytes, the first write to the draft raises SIGXFSZ.
TEST_F(Results, ASignalLeavesNoDraftBehind) {
  folder.write("s.txt", kOneSample);
  Program program = exporting("analyze --quiet", {"s.txt"});
  program.before_exec = [] {
    const rlimit nothing{0, 0};
    setrlimit(RLIMIT_FSIZE, &nothing);
    setrlimit(RLIMIT_CORE, &nothing);
  };
  EXPECT_EQ(run_program(program).signal, SIGXFSZ);
  EXPECT_EQ(list_folder(folder.path()), Words{"s.txt"});
}

TEST_F(Results, AFilterThatKillsOnIoUringDoesNotCostTheStatus) {
  REQUIRE_ROOT("count tracepoints");
  Program program = exporting(std::string("-e ") + kGetppid, workload("getppid 5 exit 3"));
  program.before_exec = [] {
    sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog filter{std::size(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
      _exit(99);
  };
  EXPECT_EQ(run_program(program).status, 3);
  EXPECT_EQ(row(0)["value"], 5);
}

TEST_F(Results, RunningOutOfMemoryIsExplained) {
  const Finished finished = run_program(in_shell(
      "ulimit -v 100000; exec \"$@\"", exporting("--baseline /dev/zero", workload("say ran"))));
  expect_refused(finished, "out of memory");
}

// Sends stderr to a pipe that is full, and that nobody reads.
class StalledReader : public ExportingTest {
 protected:
  StalledReader() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    reader.reset(ends[0]);
    writer.reset(ends[1]);
    const std::string filling(fcntl(writer.get(), F_SETPIPE_SZ, 1), '\n');
    EXPECT_EQ(write(writer.get(), filling.data(), filling.size()), std::ssize(filling));
  }

  Program stalled(const std::string& options, const Words& command) {
    Program program = exporting(options, command);
    program.before_exec = [this] { dup2(writer.get(), STDERR_FILENO); };
    program.deadline_ns = 20 * kSecond;
    return program;
  }

  Fd reader;
  Fd writer;
};

TEST_F(StalledReader, DoesNotKeepUsFromStopping) {
  for (const int signal : {SIGTERM, SIGINT, 0}) {
    SCOPED_TRACE(signal);
    RunningProgram run(
        stalled(std::string("-I 10 -e faults") + (signal == 0 ? " --timeout 500" : ""),
                workload("sleep 100 say ready sleep 600000")));
    run.read_line();
    if (signal != 0) run.signal(signal);
    EXPECT_EQ(run.wait().status, kOwnFailure);
    EXPECT_EQ(row(0)["status"], "counted");
    unlink((folder / "out.json").c_str());
  }
}

TEST_F(StalledReader, MayBeATerminal) {
  reader.reset(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  unlockpt(reader.get());
  writer.reset(open(ptsname(reader.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  const std::string options = "-I 1 --timeout 1000 -e " + join(Words(50, "faults"), ",");
  EXPECT_EQ(run_program(stalled(options, workload("sleep 600000"))).status, kOwnFailure);
}

TEST_F(StalledReader, LosesNoCountAndDoesNotLengthenTheRun) {
  RunningProgram run(stalled(fmt::format("-x, -I 10 -e {}", kStores),
                             workload("repeat 10 [ store 10 sleep 10 ] say done")));
  writer.reset();
  run.read_line();
  sleep_ns(1500 * kMillisecond);
  double stores = 0;
  for (const CsvRow& interval :
       parse_csv(read_file(fmt::format("/proc/self/fd/{}", reader.get())).value(), 1))
    stores += interval.count();
  EXPECT_EQ(run.wait().status, 0);
  EXPECT_EQ(stores, 100);
  EXPECT_LT(document()["elapsed_ns"], 1500 * kMillisecond);
}

using Hangs = CommandTest;

TEST_F(Hangs, TheLongestFormulaHasItsValue) {
  const std::string formula = "x=" + join(Words(500, "faults"), "-");
  const Finished finished = run_stat("-x, -M " + formula, "");
  const double faults = rows_of(finished).at(0).count();
  EXPECT_TRUE(mentions(finished.err, fmt::format("{:.3f},x", -498 * faults)));
}

}  // namespace
}  // namespace forge_stat
