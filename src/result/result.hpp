#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "result/comparison.hpp"
#include "result/machine_info.hpp"
#include "result/region_rows.hpp"
#include "result/scope.hpp"
#include "result/section.hpp"
#include "result/table.hpp"

namespace forge_stat::inline result {

// Who measured a result. perf's files give one value for a count, and say little about its scope.
enum class Origin : std::uint8_t { forge_stat, perf_text, perf_record };

// All that a session found. Every output is made from this, and a saved one is read back into it.
struct Result {
  std::vector<std::string> command;
  std::string title;    // The command as one line, or else the subject.
  std::string subject;  // Ends "Performance counter stats for".
  Scope scope;
  MachineInfo machine;
  Table table;
  bool timed = true;  // False for a recording without times, which has no elapsed time.
  std::vector<std::uint64_t> run_elapsed_ns;
  std::optional<CpuTimes> command_times;
  std::uint64_t session_ns = 0;  // With warm-up runs, passes and hooks. 0 if it is unknown.
  Sections sections;
  std::vector<Result> commands;  // From `compare`. The counts are then theirs.
  std::optional<Comparison> comparison;
  Diagnostics diagnostics;
  int exit_status = 0;
  std::string name{};  // For one of `commands`: from --name, or else empty.
  std::vector<Parameter> parameters{};
  Aggregation aggregation = Aggregation::all;
  Origin origin = Origin::forge_stat;
  Table total{};  // If `table` is divided among tasks, their sum with its metrics. It is not saved.
  RegionSlices region_slices{};  // For a timeline. They are not saved.

  [[nodiscard]] const std::string& name_or_title() const { return name.empty() ? title : name; }
};

}  // namespace forge_stat::inline result
