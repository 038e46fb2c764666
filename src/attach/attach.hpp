#pragma once

#include <functional>

#include "attach/target.hpp"
#include "base/clock.hpp"

namespace forge_stat::attach {

// Calls `open_all` with the target's threads or CPUs, and again if a process has started a thread
// meanwhile. Nothing tells whether that thread inherited the events, and opening them on it might
// count it twice, so each call must close what the last one opened. Returns how many threads were
// still new when it gave up.
std::size_t attach_to(const Target& target, const Roots& roots,
                      const std::function<void(const std::vector<kernel::Location>&)>& open_all);

// Events are enabled, disabled and read one after another, so those that ran together still
// disagree about the time. A gap up to this size is no sign that one of them lost its counter.
inline std::uint64_t tolerated_skew(std::uint64_t enabled_ns) {
  return kMillisecond + enabled_ns / 100;
}

}  // namespace forge_stat::attach
