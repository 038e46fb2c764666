#include "report/counts/topdown_text.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/counts/cells.hpp"

namespace forge_stat::report {
namespace {

using Nodes = std::vector<const Metric*>;

constexpr std::size_t kBarWidth = 25;

class TreeText {
 public:
  TreeText(Nodes nodes, const Punctuation& punctuation)
      : nodes_(std::move(nodes)), punctuation_{.decimal_point = punctuation.decimal_point} {
    std::set<std::string_view> names;
    for (const Metric* node : nodes_) {
      // A damaged table may repeat a name, which must not make a node its own ancestor.
      if (!names.insert(node->name).second) continue;
      const bool has_parent = std::ranges::count(nodes_, node->parent, &Metric::name) > 0;
      children_[has_parent ? std::string_view(node->parent) : ""].push_back(node);
    }
    // The top level keeps one order, so that two trees can be compared by eye.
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
    for (const Metric* node : children_[""]) list(*node, true);
  }

  [[nodiscard]] bool has_values() const {
    return std::ranges::any_of(nodes_, [](const Metric* node) { return node->value.has_value(); });
  }

  [[nodiscard]] std::size_t folded() const { return nodes_.size() - listed_.size(); }

  [[nodiscard]] std::string text() const {
    const Metric& first = *nodes_.front();
    const std::string heading =
        fmt::format(" Top-down{}{}{}", first.one_core_type ? " on " + printable(first.pmu) : "",
                    first.id.empty() ? "" : " for " + printable(first.id),
                    first.cgroup.empty() ? "" : " in " + printable(first.cgroup));
    if (!has_values()) return heading + ": nothing was counted\n\n";
    std::size_t width = 0;
    for (const Metric* node : listed_) width = std::max(width, name_of(*node).size());
    std::string text = heading + ":\n\n";
    for (const Metric* node : listed_) text += line(*node, width);
    return text + "\n" + verdict() + "\n";
  }

 private:
  static std::size_t usual_place(const Metric& node) {
    constexpr std::array<std::string_view, 4> kOrder{"retiring", "bad_speculation",
                                                     "frontend_bound", "backend_bound"};
    return std::ranges::find(kOrder, topdown_name(node.name)) - kOrder.begin();
  }

  static std::string name_of(const Metric& node) {
    return fmt::format("{:{}}{}", "", 2 * (node.level - 1), topdown_name(node.name));
  }

  [[nodiscard]] bool is_sound() const {
    return std::ranges::none_of(nodes_, [](const Metric* node) {
      return node->level == 1 && (!node->value || node->impossible != nullptr);
    });
  }

  // Retiring is work done, so it is the bottleneck only if nothing else is.
  const Metric* worst_below(std::string_view parent) {
    const auto rank = [](const Metric* node) {
      return std::pair(topdown_name(node->name) != "retiring", *node->value);
    };
    const Metric* worst = nullptr;
    for (const Metric* node : children_[parent]) {
      if (!(node->value > 0) || node->over_threshold == false || node->impossible != nullptr ||
          (parent.empty() && node->level > 1)) {
        continue;
      }
      if (worst == nullptr || rank(node) > rank(worst)) worst = node;
    }
    return worst;
  }

  // A node is shown if it matters, or leads to one that does.
  void list(const Metric& node, bool parent_matters) {
    const bool matters = node.over_threshold.value_or(parent_matters);
    const std::size_t before = listed_.size();
    listed_.push_back(&node);
    for (const Metric* child : children_[node.name]) list(*child, matters);
    if (node.level > 1 && !matters && node.impossible == nullptr && listed_.size() == before + 1)
      listed_.pop_back();
  }

  [[nodiscard]] std::string line(const Metric& node, std::size_t width) const {
    const double share = std::clamp(node.value.value_or(0), 0.0, 100.0);
    const std::size_t filled = (static_cast<std::size_t>(share * kBarWidth / 50) + 1) / 2;
    const std::string value =
        node.value ? punctuate(fmt::format("{:.1f}%", *node.value), punctuation_) : "n/a";
    const bool on_path = std::ranges::count(path_, &node) > 0;
    std::string text =
        fmt::format(" {} {:<{}} {:>7}  [{:<{}}]{}", on_path ? '*' : ' ', name_of(node), width,
                    value, std::string(filled, '#'), kBarWidth, marks_cell(node));
    if (on_path && &node == path_.back()) text += "  <== bottleneck";
    return text + '\n';
  }

  [[nodiscard]] std::string verdict() const {
    if (!is_sound())
      return "   No bottleneck is named, since a value of level 1 is missing or cannot be true.\n";
    if (path_.empty()) return "   No node is over its threshold, so there is no one bottleneck.\n";
    std::string names;
    for (const Metric* node : path_)
      names.append(names.empty() ? "" : " > ").append(topdown_name(node->name));
    return fmt::format("   Bottleneck: {}. {}\n", names, path_.back()->meaning);
  }

  Nodes nodes_;
  Punctuation punctuation_;
  std::map<std::string_view, Nodes> children_;  // By the parent's name, which is "" for the top.
  Nodes path_;
  Nodes listed_;
};

}  // namespace

std::string topdown_text(const Table& table, const Punctuation& punctuation) {
  Nodes all;
  for (const Metric& metric : table.metrics) {
    if (metric.in_tree != InTree::no) all.push_back(&metric);
  }
  std::ranges::sort(all, {},
                    [](const Metric* node) { return std::pair(node->position, node->row); });
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> index_of;
  std::vector<Nodes> trees;
  for (const Metric* node : all) {
    const auto [entry, added] =
        index_of.try_emplace({node->id, node->cgroup, node->pmu}, trees.size());
    if (added) trees.emplace_back();
    trees[entry->second].push_back(node);
  }
  std::string text;
  std::size_t folded = 0;
  for (Nodes& nodes : trees) {
    const TreeText tree(std::move(nodes), punctuation);
    text += tree.text();
    if (tree.has_values()) folded += tree.folded();
  }
  if (folded == 0) return text;
  return text +
         fmt::format(
             "   {} folded for being under the threshold: --metric-no-threshold shows all.\n\n",
             folded == 1 ? "1 node is" : fmt::format("{} nodes are", folded));
}

}  // namespace forge_stat::report
