// The two functions here must run the same instructions between their readings, but for the call.

#include "forge_stat/forge_stat.h"
#include "markers/calibration.hpp"
#include "markers/thread_counters.hpp"

namespace forge_stat::markers {
namespace {

// One argument on the stack takes one instruction to pass, however the registers are allocated.
struct Edge {
  ThreadCounters* counters;
  Word* reading;
};

[[gnu::noinline]] void read_edge(const volatile Edge* edge) {
  edge->counters->read_at_begin(edge->reading);
}

}  // namespace

void read_around_call(ThreadCounters& counters, Word* before, Word* after, const char* name) {
  const volatile Edge first{&counters, before};
  const volatile Edge second{&counters, after};
  read_edge(&first);
  forge_stat_region_begin(name);
  forge_stat_region_end(name);
  read_edge(&second);
}

void read_around_nothing(ThreadCounters& counters, Word* before, Word* after) {
  const volatile Edge first{&counters, before};
  const volatile Edge second{&counters, after};
  read_edge(&first);
  read_edge(&second);
}

}  // namespace forge_stat::markers
