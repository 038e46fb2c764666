#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "result/table.hpp"

namespace forge_stat::inline result {

// The top-down nodes of one aggregate and one type of core. It points into their table.
class TopdownTree {
 public:
  using Nodes = std::vector<const Metric*>;

  explicit TopdownTree(Nodes nodes);

  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  // The largest first. The top level, which is below "", keeps one order, so that two trees can be
  // compared by eye.
  [[nodiscard]] std::span<const Metric* const> below(std::string_view parent) const;
  // Whether each value of level 1 is there, and can be true.
  [[nodiscard]] bool is_sound() const;
  // From the top down to the bottleneck. Empty if there is none.
  [[nodiscard]] const Nodes& path() const { return path_; }

 private:
  [[nodiscard]] const Metric* worst_below(std::string_view parent) const;

  Nodes nodes_;
  std::map<std::string_view, Nodes> children_;
  Nodes path_;
};

std::vector<TopdownTree> topdown_trees(const Table& table);

}  // namespace forge_stat::inline result
