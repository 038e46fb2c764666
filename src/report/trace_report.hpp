#pragma once

#include <cstdint>
#include <string>

#include "report/json_writer.hpp"
#include "result/result.hpp"
#include "result/trace_summary.hpp"

namespace forge_stat::impl {

// All the reports on a trace that the result has, for people to read.
std::string trace_reports_text(const Result& result);

// Comment lines, so that they can stand between the rows of the counts.
std::string trace_interval_text(const SampledEvents& interval, std::uint64_t time_ns);

Json trace_json(const TraceSummary& summary);

}  // namespace forge_stat::impl
