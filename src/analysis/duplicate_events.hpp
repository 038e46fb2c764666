#pragma once

#include <string_view>
#include <vector>

#include "trace/event_type.hpp"

namespace forge_stat::analysis {

// A model takes an event that is sampled twice only once. The later one stays: in a live run and in
// its recording, that is the one which covers every CPU.
template <typename Known>
void forget_duplicates(std::vector<Known>& known, std::string_view name) {
  for (Known& earlier : known) {
    if (earlier.event != nullptr && earlier.event->is(name)) earlier = {};
  }
}

}  // namespace forge_stat::analysis
