#pragma once

// Runs the built forge-stat around the workload, and reads what it prints.

#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "support/mentions.hpp"
#include "support/run_program.hpp"
#include "support/temp_folder.hpp"

#define REQUIRE_ROOT(why) \
  if (geteuid() != 0) GTEST_SKIP() << "Only root may " why "."

// At this level an ordinary user may count, but only in user mode.
#define REQUIRE_PARANOID_LEVEL_2() \
  if (paranoid_level() != 2) GTEST_SKIP() << "perf_event_paranoid is not 2."

namespace forge_stat {

using Words = std::vector<std::string>;

inline constexpr int kOwnFailure = 125;
inline constexpr const char* kNotSupported = "<not supported>";
inline constexpr const char* kNotCounted = "<not counted>";
inline constexpr const char* kUnsupported = "software/config=999/";  // With or without a PMU.
inline constexpr const char* kGetppid = "syscalls:sys_enter_getppid";
inline constexpr const char* kStores = "mem:0x10000000/8:w:u";

// /proc rounds each reading down to 10 ms, and a tick may find user-mode work in the kernel.
inline constexpr double kSlackMs = 35;

inline std::int64_t paranoid_level() {
  return read_integer("/proc/sys/kernel/perf_event_paranoid").value_or(2);
}

class CommandTest : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && paranoid_level() > 2) GTEST_SKIP() << "This user may count nothing.";
  }

  TempFolder folder;
};

inline Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

inline Words words_of(std::string_view text) {
  const auto pieces = words(text);
  return {pieces.begin(), pieces.end()};
}

inline Words lines_of(std::string_view text) {
  if (trim(text).empty()) return {};
  const auto pieces = split(trim(text), '\n');
  return {pieces.begin(), pieces.end()};
}

inline Words workload(std::string_view steps) {
  return Words{sibling_program("workload")} + words_of(steps);
}

// The same, for a shell.
inline std::string workload_line(std::string_view steps) {
  return fmt::format("'{}' {}", sibling_program("workload"), steps);
}

inline Program stat_program(const Words& arguments, std::optional<User> user = {}) {
  return {.argv = Words{sibling_program("forge-stat")} + arguments,
          .user = user,
          .environment = {"LC_ALL=C"}};
}

inline Program stat_program(std::string_view options, std::string_view steps,
                            std::optional<User> user = {}) {
  return stat_program(words_of(options) + Words{"--"} + workload(steps), user);
}

inline Finished run_stat(std::string_view options, std::string_view steps,
                         std::optional<User> user = {}) {
  return run_program(stat_program(options, steps, user));
}

// Lets a shell prepare the process. `script` runs the program as "$@".
inline Program in_shell(const std::string& script, Program program) {
  program.argv = Words{"/bin/sh", "-c", script, "sh"} + program.argv;
  return program;
}

struct CsvRow {
  Words before;  // The time and the place, where there are any.
  std::string value;
  std::string unit;
  std::string event;
  Words after;  // The cgroup and the variance, where there are any.
  std::string percent;

  // Throws, and so fails the test, if the value is not a number.
  [[nodiscard]] double count() const { return parse_double(value).value(); }
  [[nodiscard]] double ms() const { return unit == "ns" ? count() / 1e6 : count(); }
};

using CsvRows = std::vector<CsvRow>;

// Every line must be a row, with that many fields before the value and after the event's name.
inline CsvRows parse_csv(std::string_view text, std::size_t before = 0, std::size_t after = 0,
                         char separator = ',') {
  CsvRows rows;
  for (const std::string& line : lines_of(text)) {
    const auto fields = split(line, separator);
    if (fields.size() != before + after + 7) {
      ADD_FAILURE() << "not a row: " << line;
      continue;
    }
    const auto value = fields.begin() + static_cast<std::ptrdiff_t>(before);
    rows.push_back({Words(fields.begin(), value), std::string(value[0]), std::string(value[1]),
                    std::string(value[2]), Words(value + 3, fields.end() - 4),
                    std::string(fields.end()[-3])});
  }
  return rows;
}

inline CsvRows rows_of(const Finished& finished, std::size_t before = 0, std::size_t after = 0) {
  EXPECT_EQ(finished.status, 0) << finished.err;
  return parse_csv(finished.err, before, after);
}

inline CsvRows count(const std::string& options, std::string_view steps,
                     std::optional<User> user = {}) {
  return rows_of(run_stat("-x, " + options, steps, user));
}

inline Words column(const CsvRows& rows, std::string CsvRow::* field) {
  Words cells;
  for (const CsvRow& row : rows) cells.push_back(row.*field);
  return cells;
}

inline Words values(const CsvRows& rows) { return column(rows, &CsvRow::value); }

struct Times {
  double user_ms = 0;
  double system_ms = 0;
};

// What the workload's `usage` steps printed. The kernel samples the split between the two at its
// tick, which on a loaded machine can be far from the split of the work, so this is the only
// oracle.
inline std::vector<Times> usages_in(std::string_view out) {
  std::vector<Times> usages;
  for (const std::string& line : lines_of(out)) {
    const Words fields = words_of(line);
    if (fields.size() != 2) continue;
    usages.push_back({std::stod(fields[0]) / 1e6, std::stod(fields[1]) / 1e6});
  }
  return usages;
}

// For a command that would have printed something.
inline void expect_refused(const Finished& finished, std::string_view cause) {
  EXPECT_EQ(finished.status, kOwnFailure) << finished.err;
  EXPECT_EQ(finished.out, "") << "the command ran";
  EXPECT_TRUE(mentions(finished.err, cause));
}

// The machine's getppid calls so far, by our own count. Only root gets one. The descriptors stay
// open, which also spares each run the kernel's slow release of the tracepoint.
inline std::uint64_t getppid_calls_everywhere() {
  static const std::vector<Fd> counters = [] {
    run_stat(fmt::format("--explain -e {}", kGetppid), "");  // Mounts tracefs if need be.
    perf_event_attr attr{};
    attr.size = sizeof attr;
    attr.type = PERF_TYPE_TRACEPOINT;
    attr.config =
        read_integer("/sys/kernel/tracing/events/syscalls/sys_enter_getppid/id").value_or(0);
    std::vector<Fd> opened;
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
      opened.emplace_back(
          static_cast<int>(syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    }
    return opened;
  }();
  std::uint64_t total = 0;
  for (const Fd& counter : counters) {
    std::uint64_t calls = 0;
    if (read(counter.get(), &calls, sizeof calls) == sizeof calls) total += calls;
  }
  return total;
}

// An event that this user may count, and the step of the workload that causes it exactly N times.
struct Oracle {
  std::string event;
  std::string step;

  static Oracle of(const std::optional<User>& user = {}) {
    if (user || geteuid() != 0) return {kStores, "store"};
    getppid_calls_everywhere();
    return {kGetppid, "getppid"};
  }

  [[nodiscard]] std::string times(int n) const { return fmt::format(" {} {} ", step, n); }
};

}  // namespace forge_stat
