#pragma once

#include <string>

#include "report/json_writer.hpp"
#include "result/sched_report.hpp"

namespace forge_stat::impl {

// One screen, the worst first.
std::string sched_text(const SchedReport& report);

// All of it.
Json sched_json(const SchedReport& report);

}  // namespace forge_stat::impl
