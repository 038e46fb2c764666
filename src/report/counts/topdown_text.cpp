#include "report/counts/topdown_text.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/counts/cells.hpp"
#include "result/topdown_tree.hpp"

namespace forge_stat::report {
namespace {

constexpr std::size_t kBarWidth = 25;

class TreeText {
 public:
  TreeText(const TopdownTree& tree, const Punctuation& punctuation)
      : tree_(tree), punctuation_{.decimal_point = punctuation.decimal_point} {
    for (const Metric* node : tree.below("")) list(*node, true);
  }

  [[nodiscard]] bool has_values() const {
    return std::ranges::any_of(tree_.nodes(),
                               [](const Metric* node) { return node->value.has_value(); });
  }

  [[nodiscard]] std::size_t folded() const { return tree_.nodes().size() - listed_.size(); }

  [[nodiscard]] std::string text() const {
    const Metric& first = *tree_.nodes().front();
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
  static std::string name_of(const Metric& node) {
    return fmt::format("{:{}}{}", "", 2 * (node.level - 1), topdown_name(node.name));
  }

  // A node is shown if it matters, or leads to one that does.
  void list(const Metric& node, bool parent_matters) {
    const bool matters = node.over_threshold.value_or(parent_matters);
    const std::size_t before = listed_.size();
    listed_.push_back(&node);
    for (const Metric* child : tree_.below(node.name)) list(*child, matters);
    if (node.level > 1 && !matters && node.impossible == nullptr && listed_.size() == before + 1)
      listed_.pop_back();
  }

  [[nodiscard]] std::string line(const Metric& node, std::size_t width) const {
    const double share = std::clamp(node.value.value_or(0), 0.0, 100.0);
    const std::size_t filled = (static_cast<std::size_t>(share * kBarWidth / 50) + 1) / 2;
    const std::string value =
        node.value ? punctuate(fmt::format("{:.1f}%", *node.value), punctuation_) : "n/a";
    const bool on_path = std::ranges::count(tree_.path(), &node) > 0;
    std::string text =
        fmt::format(" {} {:<{}} {:>7}  [{:<{}}]{}", on_path ? '*' : ' ', name_of(node), width,
                    value, std::string(filled, '#'), kBarWidth, marks_cell(node));
    if (on_path && &node == tree_.path().back()) text += "  <== bottleneck";
    return text + '\n';
  }

  [[nodiscard]] std::string verdict() const {
    if (!tree_.is_sound())
      return "   No bottleneck is named, since a value of level 1 is missing or cannot be true.\n";
    if (tree_.path().empty())
      return "   No node is over its threshold, so there is no one bottleneck.\n";
    std::string names;
    for (const Metric* node : tree_.path())
      names.append(names.empty() ? "" : " > ").append(topdown_name(node->name));
    return fmt::format("   Bottleneck: {}. {}\n", names, tree_.path().back()->meaning);
  }

  const TopdownTree& tree_;
  Punctuation punctuation_;
  TopdownTree::Nodes listed_;
};

}  // namespace

std::string topdown_text(const Table& table, const Punctuation& punctuation) {
  std::string text;
  std::size_t folded = 0;
  for (const TopdownTree& each : topdown_trees(table)) {
    const TreeText tree(each, punctuation);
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
