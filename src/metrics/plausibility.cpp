#include "metrics/plausibility.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

namespace forge_stat::metrics {
namespace {

void check_share(Metric& metric) {
  if (!metric.value || !metric.is_share()) return;
  // A vendor's formula adds fractions that the hardware has rounded to 1 in 255.
  const double slack = metric.from_table ? 0.5 : 0.005;
  if (*metric.value > 100 + slack) metric.impossible = "a share cannot be above 100%";
  if (*metric.value < -slack) metric.impossible = "a share cannot be below 0";
}

// Level 2 divides its parent's slots exactly. Level 3 is estimated from stalled cycles, which
// overlap. Below that, a node is a share of all cycles, and may well exceed its parent.
void check_children(const Family& family) {
  const Metric& parent = *family.parent;
  if (!parent.value || parent.impossible != nullptr || parent.level > 2) return;
  const double whole = std::max(*parent.share(), 0.0);
  double sum = 0;
  for (const Metric* child : family.children) sum += child->share().value_or(0);
  if (sum <= (parent.level == 1 ? whole + 5 : 2 * whole + 10)) return;
  const auto is_larger = [&](const Metric* child) { return child->share() > whole; };
  const bool some_are_larger = std::ranges::any_of(family.children, is_larger);
  for (Metric* child : family.children) {
    if (child->impossible == nullptr && child->share() > 0 &&
        (is_larger(child) || !some_are_larger))
      child->impossible = "the parts of a top-down node add up to far more than the node";
  }
}

// Only a whole tree is sure to have every node of level 1.
void check_first_level(Table& table) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::vector<Metric*>>
      trees;
  for (Metric& metric : table.metrics) {
    if (metric.level == 1 && metric.in_tree != InTree::no)
      trees[{metric.id, metric.cgroup, metric.pmu}].push_back(&metric);
  }
  for (const auto& [key, nodes] : trees) {
    const auto is_sound = [](const Metric* node) {
      return node->value && node->impossible == nullptr;
    };
    if (!std::ranges::all_of(nodes, is_sound)) continue;
    double sum = 0;
    for (const Metric* node : nodes) sum += *node->share();
    if (sum >= 90 && sum <= 110) continue;
    for (Metric* node : nodes) node->impossible = "the nodes of level 1 do not add up to 100%";
  }
}

}  // namespace

std::vector<Family> families_in(Table& table) {
  using Key = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>;
  std::map<Key, Family> by_parent;
  for (Metric& metric : table.metrics) {
    if (metric.level == 0) continue;
    by_parent[{metric.id, metric.cgroup, metric.pmu, metric.name}].parent = &metric;
    if (!metric.parent.empty())
      by_parent[{metric.id, metric.cgroup, metric.pmu, metric.parent}].children.push_back(&metric);
  }
  std::vector<Family> families;
  for (auto& [key, family] : by_parent) {
    if (family.parent != nullptr && !family.children.empty()) families.push_back(std::move(family));
  }
  std::ranges::sort(families, {}, [](const Family& family) { return family.parent->level; });
  return families;
}

void mark_impossible_values(Table& table) {
  for (Metric& metric : table.metrics) check_share(metric);
  check_first_level(table);
  for (const Family& family : families_in(table)) check_children(family);
}

}  // namespace forge_stat::metrics
