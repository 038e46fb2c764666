#pragma once

#include <sys/types.h>

#include "base/reading.hpp"
#include "kernel/usage.hpp"

namespace forge_stat::kernel {

// What the descendants of a process have used so far, with those that they have reaped. Context
// switches and memory are read only if `detailed`.
Reading<Usage> usage_of_descendants(pid_t ancestor, bool detailed);

}  // namespace forge_stat::kernel
