#pragma once

#include <cstdint>
#include <limits>

#include "forge_stat/status.hpp"

namespace forge_stat::inline result {

// value × numerator / denominator, rounded, with no overflow on the way.
constexpr std::uint64_t scale_count(std::uint64_t value, std::uint64_t numerator,
                                    std::uint64_t denominator) {
  if (numerator == denominator) return value;
  constexpr std::uint64_t kLargest = std::numeric_limits<std::uint64_t>::max();
  const auto scaled = (static_cast<__uint128_t>(value) * numerator + denominator / 2) / denominator;
  return scaled > kLargest ? kLargest : static_cast<std::uint64_t>(scaled);
}

// What the markers of a region added to one of its counts.
struct MarkerCost {
  std::uint64_t taken_off = 0;  // It is known exactly, and is no longer in the value.
  std::uint64_t included = 0;   // An estimate of what still is.
  bool unknown = false;         // There is more, which could not be measured.

  MarkerCost& operator+=(const MarkerCost& other) {
    return *this = {taken_off + other.taken_off, included + other.included,
                    unknown || other.unknown};
  }
};

// What one event measured over one window.
struct EventCount {
  static constexpr std::uint64_t kFewSteps = 4;

  Status status = Status::counted;
  std::uint64_t value = 0;  // Scaled up to the enabled time. Meaningless unless counted.
  std::uint64_t raw = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
  const char* reason = "";  // Why it is not counted.
  // About how far off a time can be. It is 0 unless the value is only a few times as large.
  std::uint64_t resolution_ns = 0;
  bool window_too_short = false;  // For a time with a resolution: it says next to nothing.
  bool lacks_calls = false;       // Some calls of its region are known to be left out.
  MarkerCost markers{};

  [[nodiscard]] bool counted() const { return status == Status::counted; }
  void set_resolution(std::uint64_t ns) { resolution_ns = value < kFewSteps * ns ? ns : 0; }
  [[nodiscard]] bool is_coarse() const { return resolution_ns > 0; }
  [[nodiscard]] bool ran_throughout() const { return running_ns >= enabled_ns; }
  [[nodiscard]] double running_share() const {
    return ran_throughout() ? 1.0
                            : static_cast<double>(running_ns) / static_cast<double>(enabled_ns);
  }
};

}  // namespace forge_stat::inline result
