#pragma once

#include <string>

#include "report/counts/report.hpp"

namespace forge_stat::report {

// A table of how each count is spread over the ranks. Empty unless the rows were merged from ranks.
std::string spread_text(const Table& table, const Punctuation& punctuation);

}  // namespace forge_stat::report
