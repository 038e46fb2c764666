#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "result/event_key.hpp"

namespace forge_stat::inline result {

// What a series of values is a measure of: one row of counts, or one metric.
struct Quantity {
  EventKey key;    // A metric has only its name.
  std::string id;  // The CPU, the thread... where rows have one.
  std::string cgroup;
  bool metric = false;
  std::string unit;
  std::size_t pass = 0;
  bool sampled_at_ticks = false;  // It is user or system time, or a metric of them.
  bool of_region = false;

  // The name, with the aggregate and the cgroup if there are any.
  [[nodiscard]] std::string label() const {
    return (id.empty() ? "" : id + " ") + key.label() + (cgroup.empty() ? "" : " in " + cgroup);
  }
};

struct Statistics {
  std::size_t runs = 0;
  double mean = 0;
  std::optional<double> deviation;  // Nothing for one run.
  double median = 0;
  double min = 0;
  double max = 0;
  std::size_t outliers = 0;
  bool whole_numbers = false;  // Every run gave one.
};

// Either end may be infinite, when the baseline cannot be told from zero.
struct ConfidenceInterval {
  double low = 0;
  double high = 0;
};

// Of the mean, as a fraction of the baseline's. It is infinite from a baseline of zero.
struct MeanChange {
  double value = 0;
  std::optional<ConfidenceInterval> interval;  // At 95%. Nothing unless both sides have two runs.
};

enum class Verdict : std::uint8_t { unclear, same, more, less };

constexpr const char* verdict_name(Verdict verdict) {
  if (verdict == Verdict::more) return "more";
  if (verdict == Verdict::less) return "less";
  return verdict == Verdict::same ? "same" : "unclear";
}

// One quantity, for one command.
struct ComparedValue {
  std::optional<Statistics> summary;
  std::size_t missing_runs = 0;  // Beside those in the summary, the runs that gave no value.
  std::string absence;           // Why there is no summary: "not supported".
  bool estimated = false;        // Multiplexed, or a metric of counts that were not taken together.
  std::optional<MeanChange> change;
  Verdict verdict = Verdict::unclear;
  std::vector<std::optional<double>> runs{};  // In order. Empty if there is no summary.
  bool lone = false;         // It is one value, from perf or of a job, and a gate may go by that.
  bool lacks_calls = false;  // As in EventCount.
};

// What one --fail-if made of one quantity of one command.
struct GateResult {
  enum class Outcome : std::uint8_t { passed, failed, undecided };

  std::string condition;
  Quantity quantity;
  std::size_t command = 1;
  std::optional<MeanChange> change;
  Outcome outcome = Outcome::undecided;
  const char* doubt = "";        // Why it is undecided. It follows the name of the quantity.
  bool by_mean = false;          // The interval straddles the limit.
  std::optional<double> mean{};  // What an absolute limit was held against.
  std::string vanished{};        // In place of `command`, a benchmark that only the baseline has.
  bool by_one_value = false;     // See ComparedValue::lone.
};

// How one function's own weight in a run differs from that in the first command.
struct FunctionChange {
  std::size_t command = 1;
  std::string event;
  std::string unit;
  std::string name;
  std::string object;
  double baseline_mean = 0;
  double mean = 0;
  // Of the difference, in the event's unit. All of a comparison's hold together at 95%.
  std::optional<ConfidenceInterval> interval;
  Verdict verdict = Verdict::unclear;

  [[nodiscard]] double difference() const { return mean - baseline_mean; }
};

// One value of a parameter that -P sweeps, as it was typed.
struct Parameter {
  std::string name;
  std::string value;
};

struct Comparison {
  struct Command {
    std::string title;
    std::size_t runs = 0;
    std::string name{};                   // From --name, or else the title.
    std::vector<Parameter> parameters{};  // Those that it uses, in the order of the -P options.
    std::optional<std::size_t> namesake_runs{};  // In a suite. Nothing for a new benchmark.
    std::vector<Quantity> vanished_regions{};    // What only its baseline in a file has.
  };
  struct Row {
    Quantity quantity;
    std::vector<ComparedValue> values;       // One for each command.
    std::vector<ComparedValue> namesakes{};  // The same from a suite's baseline, or else empty.

    [[nodiscard]] const ComparedValue& baseline_of(std::size_t command) const {
      return namesakes.empty() ? values.front() : namesakes[command];
    }
  };

  std::vector<Command> commands;  // The first is the baseline, except in a suite.
  std::vector<Row> rows;
  double margin = 0;
  std::vector<GateResult> gate_results;
  // In a suite, each command is compared with its namesake in this file.
  std::optional<std::string> suite_baseline{};
  std::vector<std::string> vanished{};                     // The names that only that file has.
  std::optional<std::vector<FunctionChange>> functions{};  // Under --profile.
  bool changed_only = false;  // Text and Markdown leave out the other rows.

  // The first command that has something to be compared with.
  [[nodiscard]] std::size_t first_compared() const { return suite_baseline ? 0 : 1; }
};

}  // namespace forge_stat::inline result
