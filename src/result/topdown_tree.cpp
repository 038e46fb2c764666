#include "result/topdown_tree.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

namespace forge_stat::inline result {
namespace {

std::size_t usual_place(const Metric& node) {
  constexpr std::array<std::string_view, 4> kOrder{"retiring", "bad_speculation", "frontend_bound",
                                                   "backend_bound"};
  return std::ranges::find(kOrder, topdown_name(node.name)) - kOrder.begin();
}

}  // namespace

TopdownTree::TopdownTree(Nodes nodes) : nodes_(std::move(nodes)) {
  std::set<std::string_view> names;
  for (const Metric* node : nodes_) {
    // A damaged table may repeat a name, which must not make a node its own ancestor.
    if (!names.insert(node->name).second) continue;
    const bool has_parent = std::ranges::count(nodes_, node->parent, &Metric::name) > 0;
    children_[has_parent ? std::string_view(node->parent) : ""].push_back(node);
  }
  std::ranges::sort(children_[""], {}, [](const Metric* node) {
    return std::tuple(node->level, usual_place(*node), node->position);
  });
  for (auto& [parent, children] : children_) {
    if (parent.empty()) continue;
    std::ranges::sort(children, {}, [](const Metric* node) {
      return std::pair(-node->value.value_or(-1e300), node->position);
    });
  }
  const Metric* next = is_sound() ? worst_below("") : nullptr;
  for (; next != nullptr; next = worst_below(next->name)) path_.push_back(next);
}

std::span<const Metric* const> TopdownTree::below(std::string_view parent) const {
  const auto found = children_.find(parent);
  return found != children_.end() ? found->second : std::span<const Metric* const>();
}

bool TopdownTree::is_sound() const {
  return std::ranges::none_of(nodes_, [](const Metric* node) {
    return node->level == 1 && (!node->value || node->impossible != nullptr);
  });
}

// Retiring is work done, so it is the bottleneck only if nothing else is.
const Metric* TopdownTree::worst_below(std::string_view parent) const {
  const auto rank = [](const Metric* node) {
    return std::pair(topdown_name(node->name) != "retiring", *node->value);
  };
  const Metric* worst = nullptr;
  for (const Metric* node : below(parent)) {
    if (!(node->value > 0) || node->over_threshold == false || node->impossible != nullptr ||
        (parent.empty() && node->level > 1)) {
      continue;
    }
    if (worst == nullptr || rank(node) > rank(worst)) worst = node;
  }
  return worst;
}

std::vector<TopdownTree> topdown_trees(const Table& table) {
  TopdownTree::Nodes all;
  for (const Metric& metric : table.metrics) {
    if (metric.in_tree != InTree::no) all.push_back(&metric);
  }
  std::ranges::sort(all, {},
                    [](const Metric* node) { return std::pair(node->position, node->row); });
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> index_of;
  std::vector<TopdownTree::Nodes> groups;
  for (const Metric* node : all) {
    const auto [entry, added] =
        index_of.try_emplace({node->id, node->cgroup, node->pmu}, groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(node);
  }
  return {groups.begin(), groups.end()};
}

}  // namespace forge_stat::inline result
