// The metrics of some Results, by the same code as the command's.

#include <algorithm>

#include "api/texts.hpp"
#include "base/escape.hpp"
#include "forge_stat/error.hpp"
#include "result/topdown_tree.hpp"

namespace forge_stat {
namespace {

EventCount event_count_of(const Count& count) {
  return {.status = count.status,
          .value = count.value.value_or(0),
          .raw = count.raw,
          .enabled_ns = count.enabled_ns,
          .running_ns = count.running_ns,
          .resolution_ns = count.resolution};
}

MetricValue metric_value_of(const Metric& metric) {
  MetricValue value{.name = metric.name,
                    .unit = metric.percent ? "%" : metric.unit,
                    .value = metric.value,
                    .approximate = metric.approximate,
                    .impossible = metric.impossible != nullptr,
                    .pmu = metric.key().pmu};
  if (metric.in_tree == InTree::no) return value;
  value.name = topdown_name(metric.name);
  value.level = metric.level;
  value.parent = topdown_name(metric.parent);
  return value;
}

void add_nodes(const TopdownTree& tree, std::string_view parent, std::vector<MetricValue>& values) {
  for (const Metric* node : tree.below(parent)) {
    values.emplace_back(metric_value_of(*node)).bottleneck =
        !tree.path().empty() && tree.path().back() == node;
    add_nodes(tree, node->name, values);
  }
}

}  // namespace

std::vector<MetricValue> Results::metrics() const {
  if (!texts_) return {};
  Table table = texts_->rows;
  for (Row& row : table.rows) row.count = event_count_of(counts_[row.event]);
  metrics::add_metrics(table, texts_->metrics);
  std::ranges::sort(table.metrics, {},
                    [](const Metric& each) { return std::pair(each.position, each.row); });
  std::vector<MetricValue> values;
  for (const Metric& metric : table.metrics) {
    if (metric.in_tree == InTree::no) values.push_back(metric_value_of(metric));
  }
  for (const TopdownTree& tree : topdown_trees(table)) add_nodes(tree, "", values);
  return values;
}

MetricValue Results::metric(std::string_view name) const {
  for (MetricValue& each : metrics()) {
    if (each.name == name) return std::move(each);
  }
  throw Error("no metric named " + quote(name) + " is being computed");
}

}  // namespace forge_stat
