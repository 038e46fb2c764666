#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "capture/capture.hpp"
#include "cli/flags.hpp"
#include "cli/trace_reports.hpp"
#include "compare/gate.hpp"
#include "count/sheet.hpp"
#include "count/target.hpp"
#include "events/resolver.hpp"

namespace forge_stat::impl {

// -e, --pfm-events, -M and -G, whose order matters.
struct EventArgument {
  enum class Kind : std::uint8_t { events, pfm_events, metrics, cgroups };
  Kind kind = Kind::events;
  std::string text;
  std::string filter;
};

struct EventOptions {
  std::vector<EventArgument> arguments;
  std::optional<std::string> each_cgroup;
  ResolveOptions resolve;
  int detail = 0;
  bool none = false;

  [[nodiscard]] bool names_cgroups() const;
};

struct TargetOptions {
  bool all_cpus = false;
  CpuSet cpus;
  std::vector<pid_t> pids;
  std::vector<pid_t> tids;
  bool no_inherit = false;
};

// Times are in nanoseconds, and 0 is "none".
struct WindowOptions {
  std::uint64_t interval = 0;
  std::uint64_t interval_count = 0;
  std::uint64_t timeout = 0;
  std::uint64_t delay = 0;
  bool start_disabled = false;
  std::optional<std::string> control;

  [[nodiscard]] bool starts_at_once() const { return delay == 0 && !start_disabled; }
};

struct RepeatOptions {
  std::uint64_t runs = 1;  // 0 is "until interrupted".
  std::uint64_t warmups = 0;
  bool in_passes = false;
  std::optional<std::string> pre;
  std::optional<std::string> post;
  bool sync = false;
};

struct OutputOptions {
  std::optional<std::string> separator;
  bool json = false;
  std::optional<std::string> file;
  bool append = false;
  std::optional<int> log_fd;
  std::optional<std::string> export_json;
  bool quiet = false;
  bool verbose = false;
  bool big_numbers = true;
  bool summary = false;
  bool no_csv_summary = false;
  bool interval_clear = false;
  bool run_table = false;
  bool metric_only = false;
  bool derived_columns = true;  // A comparison has no place for them.
};

struct VerdictOptions {
  std::optional<std::string> baseline;
  std::vector<Gate> gates;
  std::optional<double> margin;  // A fraction.
  std::optional<std::string> export_markdown;
};

struct TraceOptions {
  std::vector<EventArgument> arguments;
  // Of EventOptions, at the last --trace: --filter belongs to whichever came last.
  std::size_t counted_arguments_before = 0;
  ReportOptions reports;
  CaptureOptions capture;
  bool cap_given = false;

  [[nodiscard]] bool has_summary() const {
    return !arguments.empty() || !reports.summary.spans.empty();
  }
  [[nodiscard]] bool samples() const {
    return has_summary() || reports.needs_sched() || reports.gpu;
  }
};

struct StatOptions {
  EventOptions events;
  TraceOptions trace;
  TargetOptions target;
  WindowOptions window;
  RepeatOptions repeat;
  RowOptions sheet;
  OutputOptions output;
  VerdictOptions verdicts;
  bool explain = false;
  bool strict = false;
  bool help = false;
  bool version = false;
  std::vector<std::string> command;
};

// Flags that write into `options`.
std::vector<FlagSection> stat_flags(StatOptions& options);

// Throws Error for an unknown flag, a bad value, or flags that contradict each other.
StatOptions parse_stat_options(std::span<const std::string> words);

// Throws Error for flags that contradict each other.
void check_options(const StatOptions& options);

// Throws Error if the tasks or CPUs do not exist.
Target choose_target(const StatOptions& options, const Roots& roots);

}  // namespace forge_stat::impl
