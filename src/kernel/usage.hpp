#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

#include "base/clock.hpp"

namespace forge_stat::kernel {

// What the scheduler has accounted to some tasks or CPUs: the source of the tool events.
struct Usage {
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;
  std::uint64_t switches = 0;
  std::uint64_t max_rss = 0;  // Bytes. A peak, so it is neither added nor subtracted.

  static Usage from(const rusage& usage) {
    const auto ns = [](const timeval& time) {
      return time.tv_sec * kSecond + time.tv_usec * kMicrosecond;
    };
    return {ns(usage.ru_utime), ns(usage.ru_stime),
            static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw),
            static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
  }

  Usage& operator+=(const Usage& other) {
    user_ns += other.user_ns;
    system_ns += other.system_ns;
    switches += other.switches;
    max_rss = std::max(max_rss, other.max_rss);
    return *this;
  }

  // Never negative: a reading in ticks can lie below an earlier one in microseconds.
  [[nodiscard]] Usage since(const Usage& earlier) const {
    const auto delta = [](std::uint64_t now, std::uint64_t then) {
      return now > then ? now - then : 0;
    };
    return {delta(user_ns, earlier.user_ns), delta(system_ns, earlier.system_ns),
            delta(switches, earlier.switches), max_rss};
  }
};

}  // namespace forge_stat::kernel
