// Starts and stops by hand, adds up many regions, and takes off the cost of measuring them.

#include <forge_stat/forge_stat.hpp>
#include <iostream>

#include "work.hpp"

namespace {

void print(const forge_stat::Count& count) {
  std::cout << count.name << ": ";
  if (count.value) {
    std::cout << *count.value << ", after an overhead of " << count.overhead << '\n';
  } else {
    std::cout << "no value: " << count.reason << '\n';
  }
}

}  // namespace

int main() {
  forge_stat::Counters counters("<page-faults,instructions>");
  const forge_stat::Handle faults = counters.handle("page-faults");
  const forge_stat::Handle instructions = counters.handle("instructions");
  counters.calibrate();

  for (int round = 0; round < 10; ++round) {
    touch_fresh_pages(7);  // Not counted.
    counters.start();
    touch_fresh_pages(100);
    counters.stop();
  }
  const forge_stat::Results& totals = counters.read();
  print(totals[faults]);
  print(totals[instructions]);

  counters.reset();
  {
    const auto region = counters.scope();
    touch_fresh_pages(25);
  }
  print(counters.read()[faults]);

  for (const std::string& note : counters.notes()) std::cerr << "note: " << note << '\n';
}
