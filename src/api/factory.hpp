#pragma once

#include <string_view>

#include "forge_stat/counters.hpp"
#include "kernel/machine.hpp"

namespace forge_stat::impl {

// Opens Counters on any machine, a fake one included, which the public constructor cannot.
struct Factory {
  static Counters open(const kernel::Machine& machine, std::string_view events,
                       const forge_stat::Target& target = forge_stat::Target::calling_thread(),
                       const Options& options = {});
};

}  // namespace forge_stat::impl
