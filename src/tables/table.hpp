#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tables/entries.hpp"

namespace forge_stat::tables {

inline constexpr std::size_t kMaxFolderFiles = 256;

class EntryFiles;

// The events and metrics of one model of CPU, or of the devices around the cores. Files are opened
// on first need. Names ignore case, and one name may have an entry for each of several PMUs.
// Every method throws Error, with the file and the place, for a damaged table.
class Table {
 public:
  // `root` is laid out as the kernel's tools/perf/pmu-events/arch, and `folders` are under its
  // folder for the architecture: "sapphirerapids", "arm/neoverse-n1".
  Table(const std::string& root, Architecture architecture,
        const std::vector<std::string>& folders);
  Table(Table&&) noexcept;
  ~Table();

  // These parse only the entries that they return.
  [[nodiscard]] std::vector<TableEvent> events_named(std::string_view name) const;
  [[nodiscard]] std::vector<TableMetric> metrics_named(std::string_view name) const;
  [[nodiscard]] std::vector<TableMetric> metrics_in_group(std::string_view group) const;

  // These parse every file, which takes tens of milliseconds for a server's table.
  [[nodiscard]] std::vector<TableEvent> events() const;
  [[nodiscard]] std::vector<TableMetric> metrics() const;

  // From metricgroups.json and counter.json, which many tables lack.
  [[nodiscard]] std::vector<MetricGroup> group_descriptions() const;
  [[nodiscard]] std::vector<CounterTotals> counter_totals() const;

 private:
  [[nodiscard]] std::vector<JsonObject> named(std::string_view key, std::string_view name) const;
  [[nodiscard]] JsonObject completed(JsonObject object) const;
  [[nodiscard]] std::vector<JsonObject> objects_in(std::string_view file_name) const;

  Architecture architecture_;
  std::vector<std::string> folders_;
  std::unique_ptr<EntryFiles> own_;
  std::unique_ptr<EntryFiles> standard_;  // The architecture's, to which ArchStdEvent refers.
};

}  // namespace forge_stat::tables
