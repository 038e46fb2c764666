// A metric of a region. On a CPU that has a PMU, try "IPC", or add `.topdown_level = 1`.

#include <forge_stat/forge_stat.hpp>
#include <iostream>

#include "work.hpp"

int main() {
  forge_stat::Counters counters("", forge_stat::Target::calling_thread(),
                                {.metrics = "minor_share=100*minor-faults/page-faults"});
  const forge_stat::Results& results = counters.measure([] { touch_fresh_pages(250); });
  std::cout << results;
  if (const auto share = results.metric("minor_share").value)
    std::cout << *share << "% of the faults needed no disk\n";
}
