#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/machine_facts.hpp"
#include "tables/table.hpp"

namespace forge_stat::metrics {

// A table's metric, as it applies to this machine. Our own top-down formulas take this form too.
struct VendorMetric {
  tables::TableMetric entry;
  // The metrics that its formula can name are in one of these two.
  const tables::Table* table = nullptr;
  std::shared_ptr<const std::vector<tables::TableMetric>> own;
  const events::Pmu* core = nullptr;  // Null unless it is for the cores of one PMU.

  // The name of that PMU, if the CPU has others.
  [[nodiscard]] std::string core_type() const;

  // The metric that `name` means in this one's formula.
  [[nodiscard]] std::optional<VendorMetric> neighbour(std::string_view name) const;

  // Its place in the top-down tree: 0 and nothing if it has none.
  [[nodiscard]] int level() const;
  [[nodiscard]] std::string parent() const;
};

// Each gives one for every type of core that has it, and throws Error for a damaged table.
std::vector<VendorMetric> metrics_named(MachineFacts& facts, std::string_view name);
std::vector<VendorMetric> metrics_in_group(MachineFacts& facts, std::string_view group);
std::vector<VendorMetric> all_vendor_metrics(MachineFacts& facts);

// For a name that is neither a metric nor a group. It reads all the tables, to suggest another.
Error unknown_metric(MachineFacts& facts, std::string_view name);

}  // namespace forge_stat::metrics
