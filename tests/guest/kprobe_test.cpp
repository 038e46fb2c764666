// kprobes, which the machines that run the other tests often lack.

#include <csignal>

#include "command/driver.hpp"
#include "guest/guest.hpp"

namespace forge_stat {
namespace {

using Kprobes = Guest;

constexpr const char* kEntry = "kprobe:__arm64_sys_getppid";
constexpr const char* kReturn = "kretprobe:__arm64_sys_getppid";

std::string registered_kprobes() {
  return read_file("/sys/kernel/tracing/kprobe_events").value_or("unreadable");
}

TEST_F(Kprobes, CountCallsInAGroupAndInAChild) {
  const std::string script = workload_line("getppid 100") + "; " + workload_line("getppid 23");
  const std::string group = fmt::format("{{{},{},{}}}", kEntry, kReturn, kGetppid);
  const CsvRows rows = rows_of(run_program(stat_program({"-x,", "-e", group, "sh", "-c", script})));
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_GE(rows[2].count(), 123);  // The shell makes some calls of its own.
  EXPECT_EQ(values(rows), Words(3, rows[2].value));
  EXPECT_EQ(values(count(fmt::format("-e {}", kEntry), "getppid 123")), Words{"123"});
  EXPECT_EQ(registered_kprobes(), "");
}

TEST_F(Kprobes, PairIntoSpans) {
  const Finished finished =
      run_stat(fmt::format("--export-json - --trace-span {},{}", kEntry, kReturn), "getppid 123");
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_TRUE(mentions(finished.out, "\"pairs\": 123,"));
}

TEST_F(Kprobes, RefuseAnUnknownFunction) {
  expect_refused(run_stat("-e kprobe:no_such_function", "say ran"), "the kernel has no function");
  EXPECT_EQ(registered_kprobes(), "");
}

TEST_F(Kprobes, AreRemovedByTheRunAfterOneThatWasKilled) {
  RunningProgram killed(stat_program(fmt::format("-e {}", kEntry), "say ready sleep 60000"));
  killed.read_line();
  killed.signal_group(SIGKILL);
  killed.wait();
  EXPECT_TRUE(mentions(registered_kprobes(), "__arm64_sys_getppid"));
  EXPECT_EQ(values(count(fmt::format("-e {}", kEntry), "getppid 5")), Words{"5"});
  EXPECT_EQ(registered_kprobes(), "");
}

}  // namespace
}  // namespace forge_stat
