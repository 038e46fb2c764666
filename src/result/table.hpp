#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "result/count.hpp"
#include "result/diagnostic.hpp"
#include "result/event_key.hpp"

namespace forge_stat::inline result {

// What the rows of one event are told apart by.
enum class Aggregation : std::uint8_t {
  all,
  cpu,
  thread,
  process,
  comm,
  rank,
  host,
  command,
  region,
  core,
  cache,
  cluster,
  die,
  socket,
  node
};

// A CPU, a core, a thread...: whatever the aggregation sums over. Empty under Aggregation::all.
struct Aggregate {
  std::string id;  // "S0-D0-C1", "CPU3", "comm-tid".
  std::size_t cpus = 0;
  int thread = 0;           // Its id, if the aggregate is one.
  bool whole_core = false;  // A core among the CPUs of -A, for an event with the term percore.
  bool is_region = false;   // See result/region_rows.hpp.
  // Only where a command's counts are divided among its tasks: see result/task_rows.hpp.
  std::optional<double> processes{};  // Or threads. Over repeats, the mean.
  std::string arguments{};
  // The undivided row has whole tasks' counts, not only their last moments.
  bool holds_tasks = false;
};

// How a row's value is spread over the ranks that it adds up, in the unit of Row::amount().
struct RankSpread {
  std::size_t count = 0;  // The rest means nothing if this is 0.
  double min = 0;
  double mean = 0;
  double max = 0;
  std::optional<std::uint64_t> max_rank;
  std::string max_host;
  std::size_t absent = 0;  // Ranks that should be in the sum, and have no such count.

  // How far the maximum is above the mean, as a fraction of the mean.
  [[nodiscard]] std::optional<double> imbalance() const {
    return count > 0 && mean > 0 ? std::optional(max / mean - 1) : std::nullopt;
  }
};

struct Row {
  std::size_t event = 0;  // Position among the events as typed.
  EventKey key;
  std::string unit;
  double scale = 1.0;
  Role role = Role::other;
  bool whole_machine = false;  // From an uncore PMU, whatever the target.
  bool is_level = false;       // As max_rss is: its intervals cannot be added up.
  std::string cgroup;
  std::string filter;
  Aggregate aggregate;

  // Only rows that agree on these two make a meaningful ratio.
  std::string levels;     // The privilege levels counted, as modifier letters.
  std::string core_type;  // Empty for all the cores.

  bool some_cores_only = false;  // A task's count on some types of core, which is never scaled.
  bool for_topdown = false;      // Only the top-down tree needs it, so it is not printed.
  bool takes_turns = false;  // Then such a count covers an unknown part of the time on those cores.
  bool per_core = false;     // It adds up the threads of a core, where other rows are of one.
  std::optional<std::size_t> kernel_group;
  std::size_t pass = 0;  // Under --no-multiplex, the pass that counted it, from 1.

  EventCount count;  // Over repeats, the mean.
  std::string reason;
  // One value per repeat, before the scale. Only a saved result has fractions.
  std::vector<std::optional<long double>> runs;

  // These are only for a row that was read from a file.
  bool lacks_raw = false;
  bool lacks_times = false;
  std::optional<double> stated_noise{};  // perf's -r gives noise_percent(), but not its runs.
  std::optional<RankSpread> ranks{};

  // The mean of the runs that were counted, times the scale. Exact up to 2^64.
  [[nodiscard]] long double amount() const;

  // The same for one run.
  [[nodiscard]] std::optional<long double> amount_in(std::size_t run) const;

  // The standard error of the mean, as a percentage of it.
  [[nodiscard]] double noise_percent() const;

  [[nodiscard]] bool multiplexed() const {
    return count.counted() && !count.ran_throughout() && (!some_cores_only || takes_turns);
  }
};

// How a metric belongs to the top-down tree that is printed.
enum class InTree : std::uint8_t {
  no,
  above,  // Above the level that was asked for. As in perf, CSV and JSON leave it out.
  deepest,
  by_default,  // It came with the default events.
};

// A node's name in the tree, which is the same for every vendor: Intel's metrics less their "tma_".
std::string_view topdown_name(std::string_view metric);

// A figure computed from counts: the column after '#'.
struct Metric {
  std::string name;  // Empty for a column that the events imply, and that nobody asked for.
  std::string unit;  // Of such a column, or of a vendor's metric: "insn per cycle", "MB/s".
  std::string formula;
  std::string id;  // Of its aggregate.
  std::string cgroup;
  std::size_t row = SIZE_MAX;  // It is printed beside this row. A saved result does not say which.
  std::size_t position = 0;    // Among the metrics that were asked for.

  std::string pmu;     // Empty if it is for no PMU in particular.
  std::string parent;  // In the top-down tree, the name of the metric above it.
  int level = 0;       // In that tree, from 1. Otherwise 0.
  InTree in_tree = InTree::no;
  std::string meaning;         // What it means if this node is the bottleneck.
  bool one_core_type = false;  // It covers only `pmu` of a hybrid CPU.
  bool from_table = false;     // Or from one of our own top-down formulas.

  std::optional<double> value;  // Nothing when a count is missing, or the formula divides by zero.
  std::vector<std::optional<double>> runs;  // One value per repeat, if it has a name.
  int decimals = 3;
  bool percent = false;
  bool approximate = false;        // Its counts were not scheduled together, or one is coarse.
  bool uses_sampled_time = false;  // See is_sampled_time().
  std::optional<bool> over_threshold;
  const char* why_no_value = nullptr;  // If that is known.
  const char* impossible = nullptr;    // Why the value cannot be true.
  std::string recipe{};  // How to compute it again from saved counts. See metrics/recipe.hpp.

  [[nodiscard]] EventKey key() const { return {name, one_core_type ? pmu : ""}; }
  [[nodiscard]] std::string label() const { return name.empty() ? unit : key().label(); }
  // Whether its value is a percentage of some whole.
  [[nodiscard]] bool is_share() const {
    return percent || unit.starts_with('%') || unit.starts_with("percent");
  }
  // The value of a top-down node in percent, which some tables give as a fraction.
  [[nodiscard]] std::optional<double> share() const {
    return value && !is_share() ? std::optional(100 * *value) : value;
  }
};

// The counts of one window: an interval, a run, or the mean of several runs.
struct Table {
  std::vector<Row> rows;
  std::uint64_t elapsed_ns = 0;
  std::vector<Metric> metrics;  // In the order of their rows.

  // The metrics that are printed beside one of `rows`.
  [[nodiscard]] std::span<const Metric> metrics_of(const Row& row) const;
  // Each takes the aggregate and the cgroup of its row.
  void add(std::vector<Metric> more);
};

struct CpuTimes {
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;
};

struct MeanAndError {
  long double mean = 0;
  double standard_error = 0;

  [[nodiscard]] double percent() const {
    return mean > 0 ? 100 * standard_error / static_cast<double>(mean) : 0;
  }
};

MeanAndError mean_and_error(const std::vector<long double>& values);

// One diagnostic for each reason that rows have no value, and one for those that were multiplexed.
Diagnostics diagnose_rows(std::span<const Row> rows);

}  // namespace forge_stat::inline result
