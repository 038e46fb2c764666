#pragma once

#include "forge_stat/forge_stat.h"

namespace forge_stat::c_api {

// Starts and stops as a program does, through the dynamic linker's table.
void make_empty_region(forge_stat_counters* counters);

}  // namespace forge_stat::c_api
