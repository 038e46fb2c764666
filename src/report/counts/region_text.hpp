#pragma once

#include <string>

#include "report/counts/report.hpp"

namespace forge_stat::report {

// The marked regions as a tree, with a column for the calls and for each event and metric. Empty if
// the table has none.
std::string region_text(const Table& table, const Layout& layout);

}  // namespace forge_stat::report
