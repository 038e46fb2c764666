// The events that perf counts without -e, and those that -d adds.

#include <algorithm>

#include "events/resolver.hpp"

namespace forge_stat::events {

std::vector<EventGroup> Resolver::defaults(bool counts_cpus) {
  const std::vector<const Pmu*> cores = finder_.pmu_events().chosen_cores();
  std::string text = counts_cpus ? "cpu-clock" : "task-clock";
  text += ",context-switches,cpu-migrations,page-faults,cycles";
  for (const char* stall : {"stalled-cycles-frontend", "stalled-cycles-backend"}) {
    const auto has_it = [&](const Pmu* core) { return core->alias(stall).has_value(); };
    if (!cores.empty() && std::ranges::all_of(cores, has_it)) text.append(",").append(stall);
  }
  return resolve(text + ",instructions,branches,branch-misses");
}

std::vector<EventGroup> Resolver::detailed(int level) {
  if (level < 1) return {};
  std::string text = "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses";
  if (level >= 2) {
    text += ",L1-icache-loads,L1-icache-load-misses";
    text += ",dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses";
  }
  if (level >= 3) text += ",L1-dcache-prefetches,L1-dcache-prefetch-misses";
  return resolve(text);
}

}  // namespace forge_stat::events
