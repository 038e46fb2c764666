// --syscalls, and each interval's figures, on the real kernel.

#include <elf.h>
#include <sys/stat.h>

#include "command/exported.hpp"

namespace forge_stat::capture {
namespace {

class LiveSyscalls : public ExportingTest {
 protected:
  void SetUp() override { REQUIRE_ROOT("sample tracepoints"); }

  Finished run(const std::string& options, const Words& command) {
    Finished finished = run_program(exporting("-e task-clock " + options, command));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished;
  }

  nlohmann::json call(const std::string& name) {
    const nlohmann::json calls = document().at("syscalls");
    for (const nlohmann::json& each : calls) {
      if (each["name"] == name) return each;
    }
    return {{"calls", 0}};
  }

  void analyze_recording() {
    const Words line = words_of("analyze --syscalls --export-json") +
                       Words{folder / "out.json", folder / "run.data"};
    EXPECT_EQ(run_program(stat_program(line)).status, 0);
  }
};

TEST_F(LiveSyscalls, AreCountedExactlyAndSoAreThoseOfTheRecording) {
  run("--syscalls --record run.data", workload("getppid 300 children 2 [ getppid 100 ]"));
  for (const bool recorded : {false, true}) {
    if (recorded) analyze_recording();
    EXPECT_EQ(call("getppid")["calls"], 500);
    EXPECT_EQ(call("getppid")["errors"], 0);
    EXPECT_EQ(call("exit_group")["calls"], 3);
    EXPECT_EQ(document()["syscall_details"]["unpaired"], 0);
    EXPECT_TRUE(document()["syscall_details"]["in_progress"].empty());
    EXPECT_EQ(codes(), "");
  }
}

TEST_F(LiveSyscalls, NameTheMostFrequentError) {
  run("--syscalls", {"sh", "-c", "cd /none; cd /none; cd /dev/null; cd /"});
  EXPECT_EQ(call("chdir")["calls"], 4);
  EXPECT_EQ(call("chdir")["errors"], 3);
  EXPECT_EQ(call("chdir")["top_errno"], "ENOENT");
}

TEST_F(LiveSyscalls, OneThatHasNotReturnedIsApartAndHasTheSleep) {
  RunningProgram program(
      exporting("-e task-clock --sched --syscalls -I 20", {"sh", "-c", "exec sleep 60"}));
  for (int seen = 0; seen < 3;) {
    const Words cells = words_of(program.read_error_line());
    seen += cells.size() > 2 && cells[2] == "clock_nanosleep" ? 1 : 0;
  }
  program.signal(SIGTERM);
  const Finished finished = program.wait();
  EXPECT_TRUE(mentions(finished.err, "in progress"));
  const nlohmann::json longest = document()["syscall_details"]["sleeps"][0]["calls"][0];
  const nlohmann::json task = document()["sched"]["tasks"][0];
  // Some virtual machines drop a switch, which leaves the sleep unknown.
  if (task["unknown_ns"] > 20'000'000) return;
  EXPECT_EQ(longest["name"], "clock_nanosleep");
  EXPECT_GE(longest["sleep_ns"], 20'000'000);
  EXPECT_LE(longest["sleep_ns"], task["sleep_ns"]);
}

TEST_F(LiveSyscalls, IntervalsAddUpAndLeaveTheRowsAlone) {
  const std::string options =
      "--sched --syscalls -I 20 --trace-span syscalls:sys_enter_getppid,syscalls:sys_exit_getppid";
  const Words command = workload("repeat 4 [ getppid 50 sleep 25 ]");
  std::uint64_t calls = 0;
  for (const std::string& line : lines_of(run(options, command).err)) {
    const Words cells = words_of(line);
    if (line.starts_with('#') && cells.size() > 9 && cells[2] == "getppid")
      calls += parse_unsigned(cells[3]).value();
  }
  EXPECT_EQ(calls, 200U);
  std::uint64_t pairs = 0;
  const nlohmann::json trace = document()["trace"];
  for (const nlohmann::json& interval : trace["intervals"])
    pairs += interval["spans"][0]["pairs"].get<std::uint64_t>();
  if (trace["intervals_omitted"] == 0) {
    EXPECT_EQ(pairs, 200U);
  }
  EXPECT_EQ(trace["spans"][0]["pairs"], 200);

  EXPECT_GT(rows_of(run(options + " -x,", command), 1).size(), 1U);
  for (const std::string& line : lines_of(run(options + " -j", command).err))
    EXPECT_EQ(nlohmann::json::parse(line).at("event"), "task-clock");
}

#ifdef __x86_64__
// It calls getppid twice, whose number is that of semget for a 64-bit program, and exits.
std::string program_of_32_bits() {
  using namespace std::string_literals;
  const std::string getppid = "\xb8\x40\0\0\0\xcd\x80"s;
  const std::string code = getppid + getppid + "\xb8\x01\0\0\0\x31\xdb\xcd\x80"s;
  constexpr Elf32_Addr kBase = 0x0804'8000;
  const struct {
    Elf32_Ehdr file;
    Elf32_Phdr segment;
  } headers{{{ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
             ET_EXEC,
             EM_386,
             EV_CURRENT,
             kBase + sizeof(headers),
             sizeof(Elf32_Ehdr),
             0,
             0,
             sizeof(Elf32_Ehdr),
             sizeof(Elf32_Phdr),
             1},
            {PT_LOAD, 0, kBase, kBase, 4096, 4096, PF_R | PF_X, 4096}};
  return std::string(reinterpret_cast<const char*>(&headers), sizeof(headers)) + code;
}

TEST_F(LiveSyscalls, OfA32BitProgramHaveItsNames) {
  folder.write("narrow", program_of_32_bits());
  chmod((folder / "narrow").c_str(), 0755);
  if (run_program({.argv = {"sh", "-c", folder / "narrow"}}).status != 0)
    GTEST_SKIP() << "This kernel runs no 32-bit programs.";
  for (const std::string options : {"--syscalls", "--syscalls --record run.data"}) {
    run(options, {"./narrow"});
    EXPECT_EQ(call("getppid")["calls"], 2);
    EXPECT_EQ(call("exit")["calls"], 1);
    EXPECT_EQ(document()["syscalls"].size(), 2U);
  }
  analyze_recording();
  EXPECT_EQ(call("getppid")["calls"], 2);
}
#endif

}  // namespace
}  // namespace forge_stat::capture
