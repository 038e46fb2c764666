// The shortest way to a result.

#include <forge_stat/forge_stat.hpp>
#include <iostream>

#include "work.hpp"

int main() {
  forge_stat::Counters counters("<user_time,cycles,instructions>");
  std::cout << counters.measure([] { touch_fresh_pages(10'000); });
}
