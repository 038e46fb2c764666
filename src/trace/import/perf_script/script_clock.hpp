#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "trace/facts.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {

// Turns the times in a text into those of Records, and judges whether they can be used.
class ScriptClock {
 public:
  [[nodiscard]] std::uint64_t time_of_sideband(std::optional<std::uint64_t> printed_ns) const {
    return printed_ns && *printed_ns < kPlaceholderTime ? *printed_ns + shift_ns_ : 0;
  }

  std::uint64_t time_of_sample(std::optional<std::uint64_t> printed_ns, std::uint64_t line) {
    if (!printed_ns) has_untimed_ = true;
    if (!printed_ns || *printed_ns >= kPlaceholderTime) return 0;
    if (timed_++ == 0 && *printed_ns == 0) shift_ns_ = 1;
    if (*printed_ns < latest_ns_ && late_++ == 0) first_late_line_ = line;
    if (*printed_ns < previous_ns_) ++steps_back_;
    previous_ns_ = *printed_ns;
    latest_ns_ = std::max(latest_ns_, *printed_ns);
    return *printed_ns + shift_ns_;
  }

  void report(TraceFacts& facts) const;

 private:
  // With --reltime the first time is 0, which in a Record means that there is none.
  std::uint64_t shift_ns_ = 0;
  bool has_untimed_ = false;
  std::uint64_t timed_ = 0;
  std::uint64_t previous_ns_ = 0;
  std::uint64_t latest_ns_ = 0;
  std::uint64_t steps_back_ = 0;
  std::uint64_t late_ = 0;
  std::uint64_t first_late_line_ = 0;
};

}  // namespace forge_stat::trace
