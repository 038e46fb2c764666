#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "count/plan.hpp"

namespace forge_stat::count {

// Events that a metric needs, as positions in the list of all of them.
struct EventSet {
  enum class Tie : std::uint8_t {
    together,  // In one group, if they fit one.
    loose,     // In whichever groups have room.
    apart,     // Each in a group of its own.
  };

  std::vector<std::size_t> events;
  Tie tie = Tie::together;
  std::size_t owner = 0;  // Only the sets of one owner share groups.
};

struct PackedEvent {
  events::Event event;
  std::optional<std::size_t> leader;  // The event that must lead any group that it is in.
};

struct Packing {
  std::vector<std::vector<std::size_t>> groups;
  std::vector<std::vector<std::size_t>> homes;  // For each event of each set, the group to read.
};

// Arranges the sets in few groups, each of which has been seen to run. With `in_passes`, a group
// also gets its own copy of the clocks that its sets need, since it may be counted in another run.
Packing pack_events(const kernel::Machine& machine, const attach::Target& target,
                    std::span<const PackedEvent> events, std::span<const EventSet> sets,
                    bool in_passes);

}  // namespace forge_stat::count
