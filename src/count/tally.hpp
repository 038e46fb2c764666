#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "count/meter.hpp"
#include "result/count.hpp"

namespace forge_stat::impl {

// What one row adds up, worked out once so that turning snapshots into a count allocates nothing.
struct Tally {
  Source source = Source::none;
  Tool tool = Tool::duration_time;
  bool level = false;  // The counter holds a level, not a running total.

  std::vector<Part> parts;
  // The parts of one spot take turns, one for each type of core, so together they are one counter.
  bool parts_divide_time = false;
  bool some_cores_only = false;

  std::vector<std::size_t> usages;  // Offsets into Snapshot::usage.

  // The tally of an event over some spots, which must be sorted; of one encoding only, if given.
  static Tally of(const Meter& meter, std::size_t event, std::span<const std::size_t> spots,
                  std::optional<std::size_t> encoding = {});

  [[nodiscard]] EventCount count(const Snapshot& before, const Snapshot& after) const noexcept;
};

}  // namespace forge_stat::impl
