#pragma once

#include <string>

#include "base/cpu_set.hpp"
#include "base/roots.hpp"

namespace forge_stat::kernel {

// Where a CPU sits, in the ids that sysfs gives. An id that sysfs lacks is 0.
struct CpuPosition {
  int socket = 0;
  int die = 0;
  int cluster = 0;
  int core = 0;
};

struct Cache {
  int level = 0;
  int id = 0;
};

CpuSet online_cpus(const Roots& roots);
CpuPosition position_of(const Roots& roots, int cpu);
int node_of(const Roots& roots, int cpu);

// The CPU's cache at `level`, or its last one for level 0. Throws Error if it has none.
Cache cache_of(const Roots& roots, int cpu, int level);

std::string cpu_model(const Roots& roots);
bool is_virtual_machine(const Roots& roots);

}  // namespace forge_stat::kernel
