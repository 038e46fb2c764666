#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "attach/target.hpp"
#include "compare/gate_evaluator.hpp"
#include "count/table_builder.hpp"
#include "events/resolver.hpp"
#include "metrics/metric_options.hpp"
#include "session/instrument.hpp"

namespace forge_stat::session {

// -e, --pfm-events, -M, -G and --trace, whose order matters.
struct EventArgument {
  enum class Kind : std::uint8_t { events, pfm_events, metrics, cgroups, sampled };

  Kind kind = Kind::events;
  std::string text;
  std::string filter;
};

struct EventOptions {
  std::vector<EventArgument> arguments;
  std::optional<std::string> each_cgroup;
  events::ResolveOptions resolve;
  metrics::MetricOptions metrics;
  int topdown_level = 0;              // 0 without --topdown.
  bool shows_topdown_counts = false;  // Print the events behind the tree too.
  int detail = 0;
  bool none = false;

  [[nodiscard]] bool has(EventArgument::Kind kind) const;
  // With -e, --pfm-events or -M.
  [[nodiscard]] bool names_counted_events() const;
  [[nodiscard]] bool wants_only_topdown() const {
    return topdown_level > 0 && !names_counted_events() && detail == 0 && !shows_topdown_counts;
  }
  [[nodiscard]] bool names_cgroups() const {
    return each_cgroup || has(EventArgument::Kind::cgroups);
  }
};

struct TargetOptions {
  bool all_cpus = false;
  CpuSet cpus;
  std::vector<pid_t> pids;
  std::vector<pid_t> tids;
  bool children = false;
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

struct RegionOptions {
  bool wanted = false;
  Aggregation by = Aggregation::all;  // Or apart for each thread, process or name.
};

// The metrics that nobody asked for, and that perf prints beside the counts.
enum class DerivedColumns : std::uint8_t { none, usual, for_metric_only };

// What to measure, and how. It says nothing about where the result goes, or in which format.
struct Spec {
  std::vector<std::string> command;
  EventOptions events;
  TargetOptions target;
  WindowOptions window;
  RepeatOptions repeat;
  count::RowOptions rows;
  RegionOptions regions;
  DerivedColumns derived_columns = DerivedColumns::usual;
  compare::ComparisonOptions comparison;
  InstrumentRequests instruments = instrument_requests();
  bool strict = false;
  bool explain = false;            // Only the plan is wanted.
  bool describes_machine = false;  // Fill in Result::machine, which takes some reading.

  // As in perf, naming tasks overrides -a and -C, and naming nothing at all means -a.
  [[nodiscard]] bool counts_cpus() const;
  [[nodiscard]] bool attaches() const { return !target.pids.empty() || !target.tids.empty(); }

  // Throws Error for options that contradict each other.
  void check() const;
  // Under --strict, throws Error if any of them is a warning.
  void enforce_strict(const Diagnostics& diagnostics) const;
};

// Throws Error with the message if there is a contradiction.
void forbid(bool contradiction, const char* message);

// Throws Error if the tasks or CPUs do not exist.
attach::Target choose_target(const Spec& spec, const Roots& roots);

}  // namespace forge_stat::session
