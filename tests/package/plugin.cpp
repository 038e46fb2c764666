// A user's shared library, which has its own fmt.

#include <fmt/format.h>

#include <cstdio>
#include <forge_stat/forge_stat.hpp>

#include "../../examples/work.hpp"

extern "C" void report() {
  forge_stat::Counters counters("page-faults");
  for (int round = 0; round < 2; ++round) {
    counters.reset();
    counters.measure([] { touch_fresh_pages(300); });
  }
  const forge_stat::Results& results = counters.read();
  fmt::print("{} faults\n{}", results["page-faults"].value.value(), results.to_string());
  try {
    const forge_stat::Counters unknown("no-such-event");
  } catch (const forge_stat::Error& error) {
    fmt::print("caught: {}\n", error.what());
  }
  std::fflush(stdout);
}
