#pragma once

#include <string_view>

#include "forge_stat/counters.hpp"
#include "kernel/machine.hpp"

namespace forge_stat::impl {

// What the public API of Counters cannot do.
struct Factory {
  // On any machine, a fake one included.
  static Counters open(const kernel::Machine& machine, std::string_view events,
                       const forge_stat::Target& target = forge_stat::Target::calling_thread(),
                       const Options& options = {});

  // As Counters::calibrate(), for regions that are started and stopped in another way.
  template <typename EmptyRegion>
  static void calibrate(Counters& counters, const EmptyRegion& empty_region) noexcept {
    for (int round = 0; round < Counters::kCalibrationRounds; ++round) {
      counters.set_mark();
      empty_region();
      counters.learn_overhead(counters.since_mark(), round == 0);
    }
    counters.reset();
  }
};

}  // namespace forge_stat::impl
