#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/role.hpp"
#include "result/comparison.hpp"
#include "result/count.hpp"
#include "result/gpu_report.hpp"
#include "result/sched_report.hpp"
#include "result/trace_summary.hpp"

namespace forge_stat::impl {

// What the rows of one event are told apart by.
enum class Aggregation : std::uint8_t { all, cpu, thread, core, cache, cluster, die, socket, node };

// A CPU, a core, a thread...: whatever the aggregation sums over. Empty under Aggregation::all.
struct Place {
  std::string id;  // "S0-D0-C1", "CPU3", "comm-tid".
  std::size_t cpus = 0;
};

// A figure computed from counts: the column after '#'.
struct Metric {
  std::optional<double> value;  // Nothing when a count is missing, or the formula divides by zero.
  std::string unit;             // "insn per cycle", or the metric's name.
  int decimals = 3;
  bool percent = false;
  bool approximate = false;  // Its counts were not scheduled together.
  bool requested = false;    // Asked for by name, rather than implied by the events.

  // Only if it was requested.
  std::string formula;
  std::vector<std::optional<double>> runs;  // One value per repeat.
};

struct Row {
  std::size_t event = 0;  // Position among the events as typed.
  std::string name;
  std::string unit;
  double scale = 1.0;
  Role role = Role::other;
  bool tool = false;
  bool whole_machine = false;  // From an uncore PMU, whatever the target.
  std::string cgroup;
  std::string filter;
  Place place;

  // Only rows that agree on these two make a meaningful ratio.
  std::string levels;     // The privilege levels counted, as modifier letters.
  std::string core_type;  // Empty for all the cores.

  bool some_cores_only = false;  // A task's count on some types of core, which is never scaled.
  std::optional<std::size_t> kernel_group;
  std::size_t pass = 0;  // Under --no-multiplex, the pass that counted it, from 1.

  Count count;  // Over repeats, the mean.
  std::string reason;

  std::vector<std::optional<std::uint64_t>> runs;  // One value per repeat.
  std::vector<Metric> metrics;

  // The mean of the runs that were counted, times the scale. Exact up to 2^64.
  [[nodiscard]] long double amount() const;

  // The same for one run.
  [[nodiscard]] std::optional<long double> amount_in(std::size_t run) const;

  // The standard error of the mean, as a percentage of it.
  [[nodiscard]] double noise_percent() const;

  [[nodiscard]] bool multiplexed() const {
    return count.counted() && !count.ran_throughout() && !some_cores_only;
  }
};

// The counts of one window: an interval, a run, or the mean of several runs.
struct Table {
  std::vector<Row> rows;
  std::uint64_t elapsed_ns = 0;
};

struct CpuTimes {
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;
};

// Something that the reader of the counts should know.
struct Note {
  std::string text;
  bool flaw = false;  // --strict fails on it.

  bool operator==(const Note&) const = default;
};

// The version of --export-json's document.
inline constexpr std::uint64_t kExportSchema = 1;

struct MachineInfo {
  std::string kernel;
  std::string cpu;
  std::size_t cpus = 0;
};

struct Result {
  std::vector<std::string> command;
  std::vector<std::string> scope;  // The flags that set where and when to count: "-a", "-D 50".
  std::string subject;             // Ends "Performance counter stats for".
  Table table;
  std::vector<std::uint64_t> run_elapsed_ns;
  std::optional<CpuTimes> command_times;
  std::optional<TraceSummary> trace;
  std::optional<SchedReport> sched;
  std::optional<GpuReport> gpu;
  std::optional<Comparison> comparison;
  std::vector<Note> notes;
  int exit_status = 0;
};

struct Spread {
  long double mean = 0;
  double standard_error = 0;

  [[nodiscard]] double percent() const {
    return mean > 0 ? 100 * standard_error / static_cast<double>(mean) : 0;
  }
};
Spread spread_of(std::span<const std::uint64_t> values);

// "'a', 'b' and 3 more", without repeats: quoted, so that scripts looking for a row skip a note.
std::string name_list(std::span<const std::string> names);

// Appends those of `more` that `notes` lacks.
void add_notes(std::vector<Note>& notes, std::span<const Note> more);

// As text reports show them.
std::string note_lines(std::span<const Note> notes);

// What --strict says about the notes, or nothing if none is a flaw.
std::optional<std::string> strict_failure(std::span<const Note> notes);

// One note for each reason that rows have no value, and one for those that were multiplexed.
std::vector<Note> notes_on_rows(std::span<const Row> rows);

}  // namespace forge_stat::impl
