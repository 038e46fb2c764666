#pragma once

#include <string>

#include "report/counts/report.hpp"

namespace forge_stat::report {

// A top-down tree for each type of core, aggregate and cgroup. Empty if the table has none.
std::string topdown_text(const Table& table, const Punctuation& punctuation);

}  // namespace forge_stat::report
