#pragma once

#include <sys/types.h>

#include <optional>

#include "kernel/usage.hpp"

namespace forge_stat::kernel {

// The times of any process, whose sum is not rounded to ticks as in /proc. This needs no privilege.
// Nothing if the process is gone.
std::optional<Usage> read_cpu_clocks(pid_t pid);

}  // namespace forge_stat::kernel
