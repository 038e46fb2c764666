#include <gmock/gmock.h>
#include <sys/syscall.h>

#include <nlohmann/json.hpp>

#include "analysis/schedule.hpp"
#include "analysis/spikes.hpp"
#include "analysis/syscalls/syscall_analyser.hpp"
#include "support/temp_folder.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::analysis {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = trace::Record::Kind;

constexpr std::uint64_t kX86Stack = 0x7ffc'0000'1000;
constexpr std::uint64_t kArmStack = 0xffff'c000'1000;
constexpr std::uint64_t kNarrowStack = 0xffa0'1000;

// "read 2 (1 EAGAIN) 30ns", in the order of the table.
std::vector<std::string> rows_of_calls(const SyscallReport& report) {
  std::vector<std::string> rows;
  for (const SyscallReport::Call& call : report.calls) {
    const std::string errors = fmt::format(" ({} {})", call.errors, errno_name(call.top_errno));
    rows.push_back(fmt::format("{} {}{} {}ns", call.name, call.calls, call.errors > 0 ? errors : "",
                               call.times.total_ns));
  }
  return rows;
}

// Made-up system calls.
class Calls {
 public:
  explicit Calls(const SchedAnalyser* sched = nullptr) : analyser(sched) {}

  void enters(std::uint64_t ns, int tid, int id, std::uint64_t argument = kX86Stack) {
    const std::uint64_t arguments[6] = {1, argument};
    const std::string_view bytes(reinterpret_cast<const char*>(arguments), sizeof(arguments));
    script_.sample(entry_, ns, 0, tid, {number(id), {trace::FieldValue::Kind::bytes, 0, bytes}});
  }
  void returns(std::uint64_t ns, int tid, int id, std::int64_t result = 0) {
    script_.sample(exit_, ns, 0, tid, {number(id), number(result)});
  }
  // One that takes 10 ns, after all those before it.
  void call(int tid, int id, std::uint64_t argument = kX86Stack, std::int64_t result = 0) {
    enters(now += 100, tid, id, argument);
    returns(now += 10, tid, id, result);
  }
  void execs(int tid) {
    analyser.take({.kind = Kind::comm, .exec = true, .pid = tid, .tid = tid, .comm = "new"});
  }

  std::vector<std::string> finish(const std::string& architecture = "x86_64") {
    report = analyser.report({.architecture = architecture}, {}, diagnostics_).value();
    for (const Diagnostic& each : diagnostics_) codes.push_back(each.code);
    return rows_of_calls(report);
  }

  SyscallAnalyser analyser;
  SyscallReport report;
  Names codes;
  std::uint64_t now = 1000;

 private:
  Script script_{analyser};
  const trace::EventType& entry_ = script_.declare("raw_syscalls:sys_enter", {"id", "args"});
  const trace::EventType& exit_ = script_.declare("raw_syscalls:sys_exit", {"id", "ret"});
  Diagnostics diagnostics_;
};

TEST(SyscallNames, AreThoseOfTheKernelsHeaders) {
#define NAMED(call) EXPECT_EQ(syscall_name(own_architecture(), false, SYS_##call), #call)
  NAMED(read);
  NAMED(getppid);
  NAMED(newfstatat);
  NAMED(wait4);
  NAMED(rseq);
  NAMED(clone3);
#undef NAMED
  EXPECT_EQ(syscall_name(Architecture::arm, false, 173), "getppid");
  EXPECT_EQ(syscall_name(Architecture::arm, true, 0xf0005), "set_tls");
  EXPECT_EQ(syscall_name(Architecture::x86, true, 403), "clock_gettime64");
  EXPECT_EQ(syscall_name(Architecture::x86, false, 403), "syscall_403");
  EXPECT_EQ(syscall_name(Architecture::unknown, false, 435), "syscall_435");
  EXPECT_EQ(errno_name(516), "ERESTART_RESTARTBLOCK");
}

TEST(Syscalls, HaveErrorsAndQuantilesAndTheLargestTotalFirst) {
  Calls c;
  for (const int result : {-2, -13, -13, 3, -5000}) c.call(1, 257, kX86Stack, result);
  for (std::uint64_t ns = 1; ns <= 100; ++ns) {
    c.enters(c.now += 1000, 2, 0);
    c.returns(c.now + ns, 2, 0);
  }
  EXPECT_THAT(c.finish(), ElementsAre("read 100 5050ns", "openat 5 (3 EACCES) 50ns"));
  const SyscallReport::Call& read = c.report.calls.front();
  EXPECT_EQ(read.times.p50_ns, 50U);
  EXPECT_EQ(read.times.p99_ns, 99U);
  EXPECT_EQ(read.times.max_ns, 100U);
  EXPECT_EQ(read.worst_at_ns, c.now);
  EXPECT_EQ(read.worst_task->tid, 2);
  EXPECT_EQ(c.report.longest_gap->ns, 999U);
  EXPECT_THAT(c.codes, IsEmpty());
}

TEST(Syscalls, InProgressAreApartButAnExitIsACall) {
  Calls c;
  c.returns(5, 1, 56);  // A child's return from clone.
  c.enters(10, 1, 202);
  c.enters(20, 2, 231);
  c.enters(30, 3, 15);
  c.returns(50, 3, -1, -4);  // sigreturn restores a register, and forgets its own number.
  EXPECT_THAT(c.finish(), ElementsAre("rt_sigreturn 1 20ns", "exit_group 1 0ns"));
  ASSERT_EQ(c.report.in_progress.size(), 1U);
  EXPECT_EQ(c.report.in_progress[0].name, "futex");
  EXPECT_EQ(c.report.in_progress[0].ns, 40U);
  EXPECT_EQ(c.report.unpaired, 0U);
}

TEST(Syscalls, NoneReachesAcrossALoss) {
  Calls c;
  for (int tid = 1; tid <= 5; ++tid) c.enters(10, tid, 0);
  c.analyser.take({.kind = Kind::lost, .cpu = 0, .time_ns = 20});
  c.returns(30, 1, 0);
  c.call(1, 1);
  EXPECT_THAT(c.finish(), ElementsAre("write 1 10ns"));
  EXPECT_THAT(c.report.in_progress, IsEmpty());
  EXPECT_EQ(c.report.unpaired, 5U);
  EXPECT_THAT(c.codes, ElementsAre("syscalls_unpaired"));
}

TEST(Syscalls, AnExecOnX86TellsTheWordSize) {
  for (const bool has_exec_records : {true, false}) {
    Calls c;
    c.enters(10, 1, 59);
    if (has_exec_records) c.execs(1);
    c.returns(50, 1, 11);
    c.call(1, 64, 0);
    c.enters(c.now += 10, 1, 11, 0);
    if (has_exec_records) c.execs(1);
    c.returns(c.now += 10, 1, 59);
    c.call(1, 110, 0);
    EXPECT_THAT(c.finish(), ElementsAre("execve 2 50ns", "getppid 2 20ns"));
    EXPECT_THAT(c.codes, IsEmpty());
  }
}

TEST(Syscalls, OnArmLaterArgumentsTellTheWordSize) {
  for (const bool has_exec_records : {true, false}) {
    Calls c;
    c.enters(10, 1, 221, kArmStack);
    if (has_exec_records) c.execs(1);
    c.returns(50, 1, 221);
    c.call(1, 45, 0);
    c.call(1, 5, kNarrowStack, 0xffff'fffe);
    c.call(2, 173, kNarrowStack);
    c.call(2, 173, kArmStack);
    EXPECT_THAT(c.finish("aarch64"), ElementsAre("execve 1 40ns", "getppid 2 20ns", "brk 1 10ns",
                                                 "open 1 (1 ENOENT) 10ns"));
    EXPECT_THAT(c.codes, IsEmpty());
  }
}

TEST(Syscalls, EveryGuessAboutNamesHasANote) {
  const auto outcome = [](std::uint64_t argument, const std::string& architecture) {
    Calls c;
    c.call(1, 63, argument);
    const std::string row = c.finish(architecture).at(0);
    return row + " " + c.codes.at(0);
  };
  EXPECT_EQ(outcome(kX86Stack, ""), "uname 1 10ns syscall_architecture_inferred");
  EXPECT_EQ(outcome(kArmStack, ""), "read 1 10ns syscall_architecture_inferred");
  EXPECT_EQ(outcome(0, ""), "syscall_63 1 10ns syscalls_unnamed");
  EXPECT_EQ(outcome(kX86Stack, "riscv64"), "syscall_63 1 10ns syscalls_unnamed");
  EXPECT_EQ(outcome(0, "aarch64"), "read 1 10ns syscall_word_size_assumed");
}

TEST(Syscalls, SleepsGoToTheCallThatTheTaskWasIn) {
  Schedule s;
  Calls c(&s.analyser);
  const auto leaves_for = [&](std::uint64_t at, std::string_view state, std::uint64_t ns) {
    s.switches(at, 0, 1, state, 0);
    s.waking(at + ns, 1, 0);
    s.switches(at + ns + 5, 0, 0, "R", 1);
  };
  s.switches(1, 0, 0, "R", 1);
  c.enters(10, 1, 74);
  leaves_for(20, "D", 100);
  c.returns(200, 1, 74);
  leaves_for(300, "D", 7);
  c.enters(400, 1, 7);
  leaves_for(410, "S", 50);
  s.switches(500, 0, 1, "S", 0);
  c.call(2, 39);
  c.finish();
  std::vector<std::string> sleeps;
  for (const auto& [name, asleep, blocked] : c.report.sleepers->at(0).calls)
    sleeps.push_back(fmt::format("{} {} {}", name, asleep, blocked));
  EXPECT_THAT(sleeps, ElementsAre("poll 660 0", "fsync 0 100", " 0 7"));
}

TEST(Syscalls, ComeFromLttngsEvents) {
  SyscallAnalyser analyser;
  Script script(analyser);
  std::uint64_t now = 0;
  for (const std::string prefix : {"", "compat_"}) {
    script.sample(script.declare(prefix + "syscall_entry_newfstat"), now += 10, 0, 1);
    script.sample(script.declare(prefix + "syscall_exit_newfstat", {"ret"}), now += 10, 0, 1,
                  {number(-9)});
  }
  Diagnostics diagnostics;
  EXPECT_THAT(rows_of_calls(analyser.report({}, {}, diagnostics).value()),
              ElementsAre("fstat 2 (2 EBADF) 20ns"));
  EXPECT_THAT(diagnostics, IsEmpty());
}

TEST(Syscalls, ComeFromTextAndAreTakenOnce) {
  const TempFolder folder;
  const auto rows = [&](const std::string& text) {
    folder.write("trace.txt", text);
    SyscallAnalyser analyser;
    Diagnostics diagnostics;
    const trace::TraceFacts facts = trace::read_trace(folder / "trace.txt", analyser);
    return rows_of_calls(analyser.report(facts, {}, diagnostics).value());
  };
  const auto expected = ElementsAre("close 1 (1 EBADF) 2000ns");
  const std::string named_entry = " cat-7 [000] ..... 1.000001: sys_close(fd: 0x63)\n";
  const std::string named_exit = " cat-7 [000] ..... 1.000003: sys_close -> 0xfffffffffffffff7\n";
  const std::string entry =
      " cat-7 [000] ..... 1.000001: sys_enter: NR 3 (63, 7ffc00001000, 0, 0, 0, 0)\n";
  const std::string exit = " cat-7 [000] ..... 1.000003: sys_exit: NR 3 = -9\n";
  EXPECT_THAT(rows(named_entry + named_exit), expected);
  EXPECT_THAT(rows(entry + exit), expected);
  EXPECT_THAT(rows(named_entry + entry + named_exit + exit), expected);
  EXPECT_THAT(rows(entry + named_entry + exit + named_exit), expected);
  EXPECT_THAT(rows("# captured on : now\n# arch : aarch64\n"
                   "cat 7 [000] 1.000001: raw_syscalls:sys_enter: NR 57 (63, 0, 0, 0, 0, 0)\n"
                   "cat 7 [000] 1.000003: raw_syscalls:sys_exit: NR 57 = -9\n"),
              expected);
}

TEST(Syscalls, EntriesAloneGiveNoReport) {
  SyscallAnalyser analyser;
  Script script(analyser);
  script.sample(script.declare("raw_syscalls:sys_enter", {"id"}), 10, 0, 1, {number(0)});
  Diagnostics diagnostics;
  EXPECT_FALSE(analyser.report({}, {}, diagnostics));
  EXPECT_THAT(diagnostics.at(0).message(), HasSubstr("raw_syscalls:sys_exit"));
}

TEST(Distributions, MergeAndComeFromBuckets) {
  Distribution few;
  Distribution many;
  for (std::uint64_t value = 1; value <= 10'000; ++value) (value <= 100 ? few : many).add(value);
  few.merge(many);
  EXPECT_EQ(few.latencies().total_ns, 50'005'000U);
  EXPECT_NEAR(static_cast<double>(*few.latencies().p50_ns), 5000, 50);

  const Distribution::Bucket buckets[] = {{12, 98}, {96, 1}, {1536, 1}};
  const Latencies made = Distribution::from_buckets(buckets, 2300, 1100).latencies();
  EXPECT_EQ(std::tuple(made.count, made.total_ns, made.p50_ns, made.p99_ns, made.max_ns),
            std::tuple(100U, 2300U, 12U, 96U, 1100U));
}

// The JSON of the section that an analyser gives for the interval that ends now.
Json interval_of(Analyser& analyser, std::uint64_t now) {
  Sections sections;
  analyser.interval({{.window = {{1, now, now - 1}}}, {}, 0, now, now, {}, sections});
  Json object = sections.at(0)->json();
  for (const LongList& list : sections[0]->long_lists()) {
    for (std::size_t i = 0; i < list.size; ++i)
      object[std::string(list.key)].push_back(list.item(i));
  }
  return object;
}

TEST(Intervals, ACallCountsWhereItReturns) {
  Calls c;
  c.analyser.expect_intervals();
  c.call(1, SYS_read);
  c.enters(2000, 1, SYS_read);
  EXPECT_EQ(interval_of(c.analyser, 3000)[0]["max_ns"], 10);
  c.returns(3500, 1, SYS_read);
  const Json second = interval_of(c.analyser, 4000)[0];
  EXPECT_EQ(second["calls"], 1);
  EXPECT_EQ(second["p50_ns"], 1500);
  EXPECT_TRUE(interval_of(c.analyser, 5000).empty());
  c.finish();
  EXPECT_EQ(c.report.calls.at(0).times.total_ns, 1510U);
}

TEST(Intervals, RunsAreDividedAndAWaitCountsWhereItEnds) {
  Schedule s;
  s.analyser.expect_intervals();
  s.switches(100, 0, 0, "R", 1);
  s.waking(150, 2, 0);
  Json first = interval_of(s.analyser, 200);
  EXPECT_EQ(first["tasks"][0]["run_ns"], 100);
  EXPECT_EQ(first["cpus"][0]["queue_mean"], 1.5);
  s.switches(230, 0, 1, "D", 2);
  s.switches(290, 0, 2, "S", 0);
  Json second = interval_of(s.analyser, 300);
  EXPECT_EQ(second["tasks"][0]["wait_p99_ns"], 80);
  EXPECT_EQ(second["tasks"][0]["waited_behind"][0]["tid"], 1);
  EXPECT_EQ(second["tasks"][1]["run_ns"], 30);
  EXPECT_EQ(second["tasks"][1]["blocked_ns"], 70);
  EXPECT_EQ(second["cpus"][0]["idle_ns"], 10);
  Json third = interval_of(s.analyser, 400);
  EXPECT_EQ(third["tasks"][0]["waits"], 0);
  EXPECT_EQ(third["cpus"][0]["queue_max"], 0);
  s.finish();
  EXPECT_EQ(s.task(1).run_ns, 130U);
  EXPECT_EQ(s.report.cpus.at(0).queue_max, 2U);
}

TEST(Intervals, OnlyWhatIsFarLongerThanUsualIsASpike) {
  constexpr std::uint64_t kMs = 1'000'000;
  SpikeFinder finder;
  const auto spikes = [&](std::uint64_t fsync_ms, std::uint64_t poll_ms, std::uint64_t read_ms) {
    std::map<std::string, CallTally> tallies;
    tallies["fsync"].times.add(fsync_ms * kMs);
    for (int call = 0; call < 100; ++call) tallies["poll"].times.add(poll_ms * kMs);
    tallies["pselect6"].times.add(poll_ms * kMs);
    tallies["read"].times.add(read_ms * kMs);
    Sections sections = syscall_interval_sections({.calls = call_rows(tallies)}, 0);
    finder.look_at(sections, 0);
    Names found;
    for (const Json& spike : sections.back()->key() == "spikes" ? sections.back()->json() : Json())
      found.push_back(spike["what"].get<std::string>());
    return found;
  };
  EXPECT_THAT(spikes(10, 100, 0), IsEmpty());
  EXPECT_THAT(spikes(39, 140, 4), IsEmpty());
  EXPECT_THAT(spikes(10, 100, 0), IsEmpty());
  EXPECT_THAT(spikes(40, 200, 0), ElementsAre("fsync", "poll"));
}

// Task 1 starts each of the others, and waits behind it. They use ten ids in turn.
TEST(Intervals, EndedTasksTakeNoMoreMemoryAndStillAddUp) {
  constexpr std::uint64_t kTasks = 3000;
  Schedule s;
  s.analyser.expect_intervals();
  std::uint64_t now = 10;
  s.switches(now, 0, 0, "R", 1);
  for (std::uint64_t i = 1; i <= kTasks; ++i) {
    const int child = 2 + static_cast<int>(i % 10);
    s.forks(++now, 1, child);
    s.wakeup(now, child, 0);
    s.switches(now += 3, 0, 1, "R", child);
    if (i % 500 == 0) interval_of(s.analyser, now);
    s.switches(now += 7, 0, child, "X", 1);
  }
  interval_of(s.analyser, now);
  EXPECT_EQ(s.analyser.model().tasks().size(), 1 + kMostEndedTasks + 10);
  s.finish();
  EXPECT_EQ(s.task(1).waits.total_ns, 7 * kTasks);
  std::uint64_t run_ns = 0;
  std::uint64_t wait_ns = 0;
  for (const SchedReport::Task& task : s.report.tasks) {
    if (task.name.tid == 1) continue;
    run_ns += task.run_ns;
    wait_ns += task.waits.total_ns;
    EXPECT_EQ(task.waits.p99_ns, 3U);
  }
  EXPECT_EQ(run_ns, 7 * kTasks);
  EXPECT_EQ(wait_ns, 3 * kTasks);
  EXPECT_EQ(s.diagnostics.at(0).code, "ended_tasks_summed");
}

}  // namespace
}  // namespace forge_stat::analysis
