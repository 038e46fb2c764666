#include "events/defaults.hpp"

#include <algorithm>

namespace forge_stat::impl {

std::string default_events(bool counts_cpus, std::span<const Pmu* const> cores) {
  std::string text = counts_cpus ? "cpu-clock" : "task-clock";
  text += ",context-switches,cpu-migrations,page-faults,cycles";
  for (const char* stall : {"stalled-cycles-frontend", "stalled-cycles-backend"}) {
    const auto has_it = [&](const Pmu* core) { return core->alias(stall).has_value(); };
    if (!cores.empty() && std::all_of(cores.begin(), cores.end(), has_it)) {
      text.append(",").append(stall);
    }
  }
  return text + ",instructions,branches,branch-misses";
}

std::string detailed_events(int level) {
  std::string text;
  if (level >= 1) text += "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses";
  if (level >= 2) {
    text += ",L1-icache-loads,L1-icache-load-misses";
    text += ",dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses";
  }
  if (level >= 3) text += ",L1-dcache-prefetches,L1-dcache-prefetch-misses";
  return text;
}

}  // namespace forge_stat::impl
