#pragma once

#include <vector>

#include "result/table.hpp"

namespace forge_stat::metrics {

// A node of a top-down tree and its children, in one aggregate. It points into the table.
struct Family {
  Metric* parent = nullptr;
  std::vector<Metric*> children;
};

// The higher levels first.
std::vector<Family> families_in(Table& table);

// Sets Metric::impossible for a share outside 0 to 100%, and for children far above their parent.
void mark_impossible_values(Table& table);

}  // namespace forge_stat::metrics
