#pragma once

#include <string>

#include "report/counts/report.hpp"

namespace forge_stat::report {

// The counts of a command that were divided among its tasks: a line for each of the largest, one
// for all the others, and the total. Each event and each metric has a column.
std::string task_text(const Result& result, const Layout& layout);

}  // namespace forge_stat::report
