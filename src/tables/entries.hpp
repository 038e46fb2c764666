#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tables/cpu_id.hpp"
#include "tables/place.hpp"

// What a table holds, as plain data. In all of them, `pmu` is empty for the core PMU of the table's
// CPU, and is otherwise a name for pmu_matches(): "cpu_atom", "uncore_imc", "amd_l3".
namespace forge_stat::tables {

// The counters that can hold an event. With neither member set, the table does not say.
struct AllowedCounters {
  std::uint32_t general = 0;  // Bit n stands for general counter n.
  bool fixed = false;         // It has a counter of its own.

  bool operator==(const AllowedCounters&) const = default;
};

// "64Bytes" is a factor of 64 and the unit "Bytes".
struct ScaleUnit {
  double factor = 1.0;
  std::string unit;
};

struct TableEvent {
  std::string name;  // In lower case.
  std::string pmu;
  std::string compat;   // If set, a pattern that the PMU's `identifier` must match.
  std::string terms;    // "event=0xd1,umask=0x20"
  std::string problem;  // Why `terms` would not count it, if the table is newer than we are.
  AllowedCounters counters;
  ScaleUnit scale;
  bool per_package = false;
  bool deprecated = false;
  std::optional<double> retirement_latency;  // The mean in cycles, for EVENT:R in a formula.
  std::string topic;                         // The name of its file: "cache", "virtual memory".
  std::string brief;
  std::string description;
  Place place;
};

// When a metric's events may share a group.
enum class Grouping : std::uint8_t { always, never, without_watchdog, without_smt };

struct TableMetric {
  std::string name;  // As the table spells it.
  std::string pmu;
  std::string compat;
  std::string formula;
  std::string threshold;  // May be empty.
  std::vector<std::string> groups;
  std::vector<std::string> ungrouped_in;  // MetricgroupNoGroup.
  std::string default_group;              // Its heading among the default metrics.
  Grouping grouping = Grouping::always;
  ScaleUnit scale;
  bool per_package = false;
  std::string brief;
  std::string description;
  Place place;  // Of the entry that has the formula.
};

struct MetricGroup {
  std::string name;
  std::string description;
};

// From counter.json.
struct CounterTotals {
  std::string pmu;
  unsigned general = 0;
  unsigned fixed = 0;
};

struct JsonObject;

// These throw damaged().
TableEvent to_event(const JsonObject& object, Architecture architecture);
TableMetric to_metric(const JsonObject& object, Architecture architecture);
CounterTotals to_counter_totals(const JsonObject& object, Architecture architecture);

}  // namespace forge_stat::tables
