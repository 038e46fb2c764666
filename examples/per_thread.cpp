// Each thread opens its own Counters, and sees only its own work.

#include <array>
#include <forge_stat/forge_stat.hpp>
#include <iostream>
#include <thread>
#include <vector>

#include "work.hpp"

namespace {

// The copy that is returned outlives the counters.
forge_stat::Results count_own_work(std::size_t pages) {
  forge_stat::Counters counters("page-faults");
  counters.measure([] { touch_fresh_pages(1); });  // Warms up.
  return counters.measure([&] { touch_fresh_pages(pages); });
}

}  // namespace

int main() {
  std::array<forge_stat::Results, 3> results;
  std::vector<std::thread> threads;
  for (std::size_t index = 0; index < results.size(); ++index) {
    threads.emplace_back([&, index] { results[index] = count_own_work(100 * (index + 1)); });
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    threads[index].join();
    std::cout << "thread " << index << ':' << results[index];
  }
}
