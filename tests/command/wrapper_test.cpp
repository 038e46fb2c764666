// forge-stat as a wrapper: statuses, signals, what the command inherits, options and outputs.

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "command/driver.hpp"

#include "base/write.hpp"

namespace forge_stat {
namespace {

using Json = nlohmann::json;
using Wrapper = CommandTest;
using Outputs = CommandTest;
using Options = CommandTest;
using Callers = CommandTest;

class Terminal {
 public:
  Terminal() : master_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
    EXPECT_EQ(unlockpt(master_.get()), 0);
    slave_.reset(open(ptsname(master_.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  }

  void become(int fd) const { dup2(slave_.get(), fd); }

  // For a child that leads a process group, which it must leave to start a session.
  void control_this_process() const {
    // The parent may put us back into our own group once.
    for (int attempt = 0; attempt < 3 && setsid() < 0; ++attempt) setpgid(0, getpgid(getppid()));
    ioctl(slave_.get(), TIOCSCTTY, 0);
  }

  void type(std::string_view keys) const { EXPECT_EQ(write_all(master_.get(), keys), 0); }

  [[nodiscard]] std::string read_until(std::string_view phrase) const {
    std::string text;
    pollfd readable{master_.get(), POLLIN, 0};
    char byte = 0;
    while (!text.ends_with(phrase) && poll(&readable, 1, 20'000) > 0 &&
           read(master_.get(), &byte, 1) == 1) {
      text += byte;
    }
    return text;
  }

 private:
  Fd master_;
  Fd slave_;
};

TEST_F(Wrapper, ExitsWithTheStatusOfTheCommandInEveryMode) {
  for (const char* mode : {"", "-r 2", "-I 10", "-D 5", "-i", "-n", "-j", "--timeout 50000"}) {
    SCOPED_TRACE(mode);
    EXPECT_EQ(run_stat(mode, "exit 0").status, 0);
    EXPECT_EQ(run_stat(mode, "exit 42").status, 42);
    EXPECT_EQ(run_stat(mode, "raise KILL").status, 128 + SIGKILL);
  }
}

TEST_F(Wrapper, TellsAMissingCommandFromOneThatCannotRun) {
  folder.write("text", "");
  folder.write("orphaned", "#!/no/such/interpreter\n");
  folder.write("bare", "exit 9\n");
  chmod((folder / "orphaned").c_str(), 0755);
  chmod((folder / "bare").c_str(), 0755);
  const std::vector<std::pair<std::string, int>> cases{
      {"no-such-command", 127}, {folder / "missing", 127}, {folder / "orphaned", 127},
      {folder / "text", 126},   {folder.path(), 126},      {folder / "bare", 9}};
  for (const auto& [command, status] : cases) {
    const Finished finished = run_program(stat_program({"-e", "faults", command}));
    EXPECT_EQ(finished.status, status) << command;
    EXPECT_TRUE(mentions(finished.err, command));
    EXPECT_EQ(static_cast<bool>(mentions(finished.err, "faults")), status == 9) << finished.err;
  }
}

void make_process_unusual() {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  for (const int ignored : {SIGCHLD, SIGINT, SIGPIPE}) std::signal(ignored, SIG_IGN);
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = 77;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  dup2(STDOUT_FILENO, 9);
  close(STDIN_FILENO);
  close(STDERR_FILENO);
}

TEST_F(Wrapper, LeavesWhatTheCommandInheritsUntouched) {
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  const Words options{"-o",
                      folder / "out",
                      "--export-json",
                      folder / "json",
                      "--control",
                      "fifo:" + folder / "fifo",
                      "--"};
  for (const bool unusual : {false, true}) {
    for (const char* probe : {"env", "ls /proc/self/fd", "cat /proc/self/limits",
                              "grep -E ^(Sig[BIC]|S..Pnd|Umask|Cpus_allowed) /proc/self/status"}) {
      SCOPED_TRACE(probe);
      Program wrapped = stat_program(options + words_of(probe));
      if (unusual) wrapped.before_exec = make_process_unusual;
      Program bare = wrapped;
      bare.argv = words_of(probe);
      const Finished finished = run_program(wrapped);
      EXPECT_EQ(finished.status, 0);
      EXPECT_NE(finished.out, "");
      EXPECT_TRUE(finished.out == run_program(bare).out);  // Keeps the environment out of logs.
    }
  }
  EXPECT_EQ(run_program(stat_program({"cat"}), "input").out, "input");
}

TEST_F(Wrapper, KeepsTheStatusAndTheTimesWhenSigchldIsIgnored) {
  Program program = stat_program("-x, --log-fd 9 -e user_time", "user 80 exit 5");
  program.before_exec = make_process_unusual;
  const Finished finished = run_program(program);
  EXPECT_EQ(finished.status, 5);
  EXPECT_NEAR(parse_csv(finished.out).at(0).ms(), 80, kSlackMs);
}

TEST_F(Wrapper, EndsTheCommandAndPrintsTheCountsWhenInterrupted) {
  const Oracle oracle = Oracle::of();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, 0}) {
    SCOPED_TRACE(signal);
    const Terminal terminal;
    Program program = stat_program("-x, -e " + oracle.event, oracle.times(12) + "say ready await");
    if (signal == 0) program.before_exec = [&] { terminal.control_this_process(); };
    RunningProgram run(program);
    run.read_line();
    if (signal == 0) terminal.type("\x03");
    if (signal != 0) run.signal(signal);
    const Finished finished = run.wait();
    EXPECT_EQ(finished.status, 128 + (signal == 0 ? SIGINT : signal));
    EXPECT_EQ(values(parse_csv(finished.err)), Words{"12"});
  }
}

TEST_F(Outputs, WritesOrAppendsToAFile) {
  const std::string options = "-x, -e faults -o " + folder / "out";
  for (const auto& [extra, rows] : {std::pair{"", 1U}, {" --append", 2U}, {"", 1U}}) {
    EXPECT_EQ(run_stat(options + extra, "").err.find("faults,"), std::string::npos);
    std::size_t found = 0;
    for (const std::string& line : lines_of(read_file(folder / "out").value())) {
      if (!line.empty() && !line.starts_with("# started on ")) found += parse_csv(line).size();
    }
    EXPECT_EQ(found, rows);
  }
}

TEST_F(Outputs, FailsBeforeTheCommandIfTheyCannotBeOpened) {
  const std::string path = folder / "missing/out";
  expect_refused(run_stat("-o " + path, "say ran"), path);
  expect_refused(run_stat("--export-json " + path, "say ran"), path);
  expect_refused(run_stat("--log-fd 99", "say ran"), "99");
  expect_refused(run_stat("--log-fd 0", "say ran"), "not open for writing");
}

TEST_F(Outputs, FailsTheRunIfTheyCannotBeWritten) {
  for (const char* format : {"", "-j", "-x, -I 10"}) {
    const Finished full = run_stat(fmt::format("{} -o /dev/full", format), "sleep 30");
    EXPECT_EQ(full.status, kOwnFailure);
    EXPECT_TRUE(mentions(full.err, "No space left"));
  }
  for (const int fd : {STDERR_FILENO, 9}) {
    Program program = stat_program(fmt::format("--log-fd {}", fd), "say ran");
    program.before_exec = [fd] {
      std::array<int, 2> ends{};
      if (pipe2(ends.data(), O_CLOEXEC) == 0) dup2(ends[1], fd);
    };
    const Finished finished = run_program(program);
    EXPECT_EQ(finished.status, kOwnFailure);
    EXPECT_EQ(finished.out, "ran\n");
  }
}

TEST_F(Outputs, KeepsNotesOutOfTheRowsThatScriptsRead) {
  const std::string note = fmt::format("'{}' not supported: ", kUnsupported);
  const std::string events = fmt::format(" -e faults:u,{} ", kUnsupported);
  for (const std::string format : {"-x,", "-j"}) {
    SCOPED_TRACE(format);
    EXPECT_EQ(lines_of(run_stat(format + events, "").err).size(), 2U);
    const Finished merged =
        run_program(in_shell("exec \"$@\" 2>&1", stat_program(format + events + "--log-fd 1", "")));
    EXPECT_EQ(lines_of(merged.out).size(), 2U);

    const Finished apart = run_stat(format + events + "--log-fd 1", "");
    EXPECT_EQ(lines_of(apart.out).size(), 2U);
    EXPECT_TRUE(mentions(apart.err, note));
    EXPECT_TRUE(mentions(run_stat(format + events + "-v", "").err, note));

    const Terminal terminal;
    Program watched = stat_program(format + events, "");
    watched.before_exec = [&] { terminal.become(STDERR_FILENO); };
    run_program(watched);
    EXPECT_TRUE(mentions(terminal.read_until(note), note));
  }
  const std::string text = run_stat(events, "").err;
  EXPECT_TRUE(mentions(text.substr(text.find("seconds sys")), note));
  EXPECT_TRUE(mentions(run_stat(events + "-v", "").err, "'faults:u' raw "));
  EXPECT_EQ(run_stat(events + "--quiet", "").err, "");
}

void expect_same_shape(const Json& old, const Json& fresh, const std::string& path) {
  ASSERT_STREQ(old.type_name(), fresh.type_name()) << path;
  EXPECT_EQ(old.is_number_integer(), fresh.is_number_integer()) << path;
  if (old.is_object()) {
    for (const auto& [key, value] : old.items()) {
      expect_same_shape(value, fresh.at(key), fmt::format("{}.{}", path, key));
    }
  } else if (old.is_array()) {
    for (std::size_t i = 0; i < old.size(); ++i) expect_same_shape(old[i], fresh.at(i), path);
  }
}

void expect_keys(const Json& object, std::string_view keys) {
  for (const std::string& key : words_of(keys)) EXPECT_TRUE(object.contains(key)) << key;
}

TEST_F(Outputs, ExportsEveryKeyOfSchema1WithItsType) {
  const Json old = Json::parse(
      read_file(FORGE_STAT_SOURCE_DIR "/tests/command/fixtures/export-v1.json").value());
  expect_keys(old, "schema command exit_status elapsed_ns machine notes counts");
  expect_keys(old["machine"], "kernel cpu cpus");
  for (const Json& entry : old["counts"]) {
    expect_keys(entry,
                "event status value unit raw enabled_ns running_ns kernel_group reason runs");
  }

  run_stat(fmt::format("-r 2 -e <user_time,{},{},task-clock:u> --export-json {}", kStores,
                       kUnsupported, folder / "out"),
           "store 25 user 20");
  const Json fresh = Json::parse(read_file(folder / "out").value());
  expect_same_shape(old, fresh, "");
  EXPECT_EQ(fresh["schema"], 1);
  EXPECT_EQ(fresh["command"].get<Words>(), workload("store 25 user 20"));
  EXPECT_EQ(fresh["counts"][1]["runs"].dump(), "[25,25]");
  EXPECT_EQ(fresh["counts"][2]["status"], "not_supported");
  EXPECT_GT(fresh["counts"][3]["value"].get<double>(), 15e6);
}

TEST_F(Outputs, ReplacesAnExportWholeOrNotAtAll) {
  const std::string option = "--export-json " + folder / "out";
  folder.write("out", "old");
  EXPECT_EQ(run_stat(option + " --pre false", "").status, kOwnFailure);
  {
    RunningProgram killed(stat_program(option, "say ready await"));
    killed.read_line();
  }
  EXPECT_EQ(read_file(folder / "out"), "old");
  EXPECT_EQ(list_folder(folder.path()), Words{"out"});

  EXPECT_EQ(run_stat(option, "exit 3").status, 3);
  EXPECT_EQ(Json::parse(read_file(folder / "out").value())["exit_status"], 3);
  EXPECT_EQ(list_folder(folder.path()), Words{"out"});
}

TEST_F(Options, BadInputIsNamedAndRunsNothing) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"-e task-clok", "did you mean 'task-clock'"},
      {"-e {faults", "never closed"},
      {"-e faults --filter a==1", "only to tracepoints"},
      {"--evnet faults", "did you mean '--event'"},
      {"--inter 5", "ambiguous"},
      {"-Z", "-Z"},
      {"-r many", "'many'"},
      {"-I -5", "'-5'"},
      {"-D -2", "'-2'"},
      {"-D -1", "--control"},
      {"-x, -j", "exclude each other"},
      {"--append=yes", "takes no value"},
      {"-C 4000", "CPU 4000"},
      {"-p 2147483647", "No such process"},
      {"-A", "-a or -C"},
      {"--interval-count 2", "needs -I"},
      {"--control fd:99", "'99'"},
      {"--control tcp:1", "'tcp:1'"},
      {"--control fifo:/dev/null", "not a FIFO"},
      {"--topdown --null", "excludes --topdown"},
      {"-T", "--transaction (-T) is not supported"},
      {"--bpf-counters", "--bpf-counters is not supported"},
      {"--iostat=list", "--iostat is not supported"}};
  for (const auto& [options, cause] : cases) {
    SCOPED_TRACE(options);
    expect_refused(run_stat(options, "say ran"), cause);
  }
}

TEST_F(Options, TakesPerfsSpellings) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"--json", "\"counter-value\" : \"7.000000\""},
      {"stat -x;", "7;;mem"},
      {"--field-sep=: --no-scale --no-big-num", "7::mem"},
      {"-j --no-json-output -x ,", "7,,mem"},
      {"-ix, -I100000", ",7,,mem"},
      {"--rep 2", "(2 runs)"},
      {"-d", "LLC-load-misses"},
      {"-dd", "iTLB-load-misses"},
      {"-ddd", "L1-dcache-prefetches"}};
  for (const auto& [options, expected] : cases) {
    const Finished finished = run_stat(fmt::format("{} -e{}", options, kStores), "store 7");
    EXPECT_EQ(finished.status, 0) << options;
    EXPECT_TRUE(mentions(finished.err, expected));
  }
  // Options end at the first word that is not one.
  EXPECT_EQ(run_program(stat_program(workload("say --help"))).out, "--help\n");
}

TEST_F(Callers, RustcPerfReadsFullPercentagesFromStandardOutput) {
  const std::string events = "instructions:u,cycles:u,task-clock,cpu-clock,faults";
  const Finished finished =
      run_program(stat_program(words_of("stat -x; --log-fd 1 -e " + events) + workload("user 5")));
  const CsvRows rows = parse_csv(finished.out, 0, 0, ';');
  ASSERT_EQ(rows.size(), 5U);
  for (const CsvRow& row : rows) EXPECT_TRUE(row.percent.starts_with("100.")) << row.event;
}

TEST_F(Callers, ToplevGetsEachIntervalOnItsTerminalWithoutColour) {
  const Terminal terminal;
  Program program = stat_program("stat -x; --log-fd 9 -I 20 -e {dummy,faults}:e", "await");
  program.before_exec = [&] { terminal.become(9); };
  RunningProgram run(program);
  for (const char* event : {"dummy", "faults", "dummy", "faults"}) {
    const std::string line = terminal.read_until("\n");
    EXPECT_FALSE(mentions(line, "\x1b"));
    const CsvRow row = parse_csv(line, 1, 0, ';').at(0);
    EXPECT_TRUE(row.event.starts_with(event)) << line;
    EXPECT_GE(row.count(), 0);
  }
}

TEST_F(Callers, TestSuitesFindTheTimesInTheTextFile) {
  const Times own =
      usages_in(run_stat("-o " + folder / "out", "user 140 system 70 usage").out).at(0);
  const auto number_before = [&](std::string_view label) {
    for (const std::string& line : lines_of(read_file(folder / "out").value())) {
      if (mentions(line, label)) return std::stod(line);
    }
    return -1.0;
  };
  EXPECT_GT(number_before(" msec task-clock"), 200);
  EXPECT_GT(number_before(" seconds time elapsed"), 0.2);
  EXPECT_NEAR(number_before(" seconds user") * 1000, own.user_ms, 15);
  EXPECT_NEAR(number_before(" seconds sys") * 1000, own.system_ms, 15);
}

TEST_F(Callers, JmhProbesEachEventAndThenReadsIntervals) {
  const std::string options = "stat --log-fd 2 --field-separator , --event ";
  for (const char* event :
       {"cycles", "instructions", "L1-dcache-loads", "stalled-cycles-backend"}) {
    EXPECT_EQ(rows_of(run_stat(options + event, "")).size(), 1U);
  }
  EXPECT_GE(rows_of(run_stat(options + "cycles,faults -I 100", "sleep 150"), 1).size(), 2U);
}

TEST_F(Callers, PerfSpectReadsTypedJsonIntervalsWithQuotedNames) {
  const Finished finished = run_stat("-I 20 -j -e software/config=2,name='a,b'/u", "sleep 50");
  ASSERT_FALSE(lines_of(finished.err).empty());
  const Json shape = Json::parse(R"({"interval": 0.1, "counter-value": "", "unit": "", "event": "",
      "event-runtime": 1, "pcnt-running": 1.0, "metric-value": "", "metric-unit": ""})");
  for (const std::string& line : lines_of(finished.err)) {
    const Json row = Json::parse(line);
    expect_same_shape(shape, row, line);
    EXPECT_EQ(row.size(), shape.size());
    EXPECT_EQ(row["event"], "a,b");
  }
}

TEST_F(Callers, BenchkitGetsOneHarmlessRowForEachThreadWhateverItsName) {
  for (const char* name : {"a,b;c", "=cmd()", "\"q\\\n) R 1 (", "\x1b[2J\xff\xc3"}) {
    SCOPED_TRACE(name);
    RunningProgram target({.argv = workload("name") + Words{name, "say", "ready", "await"}});
    target.read_line();
    const std::string options =
        fmt::format(" --per-thread -t {} -e faults,user_time", target.pid());
    const std::string suffix = fmt::format("-{}", target.pid());

    const CsvRows rows = rows_of(run_stat("-x," + options, ""), 1);
    EXPECT_EQ(values(rows), (Words{"0", "0"}));
    EXPECT_TRUE(rows.at(0).before[0].ends_with(suffix));
    EXPECT_FALSE(rows[0].before[0].starts_with('='));
    const Json row = Json::parse(lines_of(run_stat("-j" + options, "").err).at(0));
    EXPECT_TRUE(row["thread"].get<std::string>().ends_with(suffix));
    EXPECT_FALSE(mentions(run_stat(options, "").err, "\x1b"));
  }
}

}  // namespace
}  // namespace forge_stat
