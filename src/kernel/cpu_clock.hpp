#pragma once

#include <sys/types.h>

#include <optional>

#include "kernel/usage.hpp"

namespace forge_stat::kernel {

// The user and system time of any process, as its own getrusage() would give them. This needs no
// privilege, and is not rounded to ticks as /proc is. Nothing if the process is gone.
std::optional<Usage> read_cpu_clocks(pid_t pid);

}  // namespace forge_stat::kernel
