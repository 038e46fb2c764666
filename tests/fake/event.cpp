#include "fake/event.hpp"

#include <bit>
#include <utility>

namespace forge_stat::fake {

std::uint64_t Event::plain_config() const {
  if (attr.type == PERF_TYPE_BREAKPOINT) return attr.bp_addr;
  const bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
  return generic ? attr.config & kHardwareEventMask : attr.config;
}

const Pmu* Event::group_pmu() const {
  for (const Event* event : group) {
    if (event->needs_counter()) return event->pmu;
  }
  return nullptr;
}

Totals Event::totals() const {
  Totals sum = own;
  sum += exited_children;
  for (const Event* copy : copies) sum += copy->own;
  return sum;
}

std::size_t Event::read_size(std::size_t group_size) const {
  const std::uint64_t format = attr.read_format;
  const std::size_t times =
      std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  const std::size_t each = 1 + std::popcount(format & (PERF_FORMAT_ID | kFormatLost));
  const std::size_t values = (format & PERF_FORMAT_GROUP) != 0 ? 1 + each * group_size : each;
  return (times + values) * sizeof(std::uint64_t);
}

bool Counters::take(const Event& event) {
  if (!event.needs_counter() || event.is_fraction()) return true;
  if (event.is_slots()) return std::exchange(slots, false);
  const bool is_cycles =
      event.attr.type == PERF_TYPE_HARDWARE && event.plain_config() == PERF_COUNT_HW_CPU_CYCLES;
  if (is_cycles && std::exchange(cycle, false)) return true;
  return general-- > 0;
}

}  // namespace forge_stat::fake
