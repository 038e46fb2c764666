#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace forge_stat::trace {

// One event, as the kernel or trace-cmd prints it:
//   INSTANCE: COMM-TID (PID) [CPU] FLAGS SECONDS: BODY
// The instance, the pid and the flags may be absent. The latency format has
//   COMM-TID CPUFLAGS MICROSECONDSus: BODY
struct FtraceLine {
  std::string_view instance;
  std::string_view comm;  // Empty if the kernel had forgotten it.
  std::int32_t tid = -1;
  std::int32_t pid = -1;
  std::int32_t cpu = -1;
  std::optional<std::uint64_t> time_ns;  // Nothing if the clock counts something else.
  std::string_view body;
};

std::optional<FtraceLine> parse_ftrace_line(std::string_view text);

// Whether it is such a line, and perf script would not print it for a task called gcc-12.
bool is_surely_ftrace_line(std::string_view text);

// A line which says that events of one CPU are missing before its next one.
struct FtraceLoss {
  std::string_view instance;
  std::int32_t cpu = -1;
  std::optional<std::uint64_t> events;
  bool starts_buffer = false;  // The mark in `trace`, whose header has the count for all CPUs.
};

std::optional<FtraceLoss> parse_ftrace_loss(std::string_view text);

struct FtraceEntries {
  std::uint64_t held = 0;
  std::uint64_t overwritten = 0;
};

// How many events the buffer held and had lost, if this is the line of the header that tells.
std::optional<FtraceEntries> parse_ftrace_entries(std::string_view text);

// Whether it is one of the lines that `trace-cmd report` starts with.
bool is_report_heading(std::string_view text);

}  // namespace forge_stat::trace
