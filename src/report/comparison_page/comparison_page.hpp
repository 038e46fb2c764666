#pragma once

#include "report/byte_output.hpp"
#include "result/result.hpp"

namespace forge_stat::report {

// The offline page of --export-html, for a result that has a comparison.
void write_comparison_page(const Result& result, const ByteOutput& output);

}  // namespace forge_stat::report
