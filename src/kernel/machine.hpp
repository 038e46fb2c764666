#pragma once

#include "base/roots.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::kernel {

// What events are opened on: the real kernel and file systems, or a fake and fixture folders.
struct Machine {
  Kernel& kernel;
  Roots roots;
};

}  // namespace forge_stat::kernel
