#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "base/clock.hpp"

namespace forge_stat::kernel {

// What the scheduler has accounted to some tasks or CPUs: the source of the tool events.
struct Usage {
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;
  std::uint64_t switches = 0;
  std::uint64_t max_rss = 0;  // Bytes. A peak, so it is neither added nor subtracted.
  // Changes whenever a part of the times that is known only in whole ticks may have changed. The
  // difference between two readings that agree in this is exact. Sums of it wrap around.
  std::uint64_t rounding = 0;
  // For how long tasks may have run between our last look at them and their exit.
  std::uint64_t unseen_ns = 0;
  // For a live process the two times are what ticks have sampled, and this makes their sum exact.
  std::int64_t unsampled_ns = 0;

  [[nodiscard]] std::uint64_t cpu_ns() const { return user_ns + system_ns + unsampled_ns; }

  static Usage from(const rusage& usage) {
    const auto ns = [](const timeval& time) {
      return time.tv_sec * kSecond + time.tv_usec * kMicrosecond;
    };
    return {ns(usage.ru_utime), ns(usage.ru_stime),
            static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw),
            static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
  }

  static Usage of_calling_thread() noexcept {
    // getrusage knows the run time only as of the last tick. Reading this clock updates it.
    thread_cpu_ns();
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return from(usage);
  }

  Usage& operator+=(const Usage& other) {
    user_ns += other.user_ns;
    system_ns += other.system_ns;
    switches += other.switches;
    max_rss = std::max(max_rss, other.max_rss);
    rounding += other.rounding;
    unseen_ns += other.unseen_ns;
    unsampled_ns += other.unsampled_ns;
    return *this;
  }

  // Never negative, although a later reading can be rounded lower or split differently. What one
  // of the two times has lost is taken off the other, so that their sum stays true.
  [[nodiscard]] Usage since(const Usage& earlier) const {
    const std::uint64_t both =
        minus_or_zero(user_ns + system_ns, earlier.user_ns + earlier.system_ns);
    const std::uint64_t user = std::min(minus_or_zero(user_ns, earlier.user_ns), both);
    return {user,
            both - user,
            minus_or_zero(switches, earlier.switches),
            max_rss,
            rounding - earlier.rounding,
            minus_or_zero(unseen_ns, earlier.unseen_ns),
            static_cast<std::int64_t>(minus_or_zero(cpu_ns(), earlier.cpu_ns()) - both)};
  }

  // As the kernel does: the samples divide the exact time, which before any is all the user's.
  [[nodiscard]] Usage divided() const {
    Usage exact = *this;
    exact.user_ns =
        system_ns == 0
            ? cpu_ns()
            : static_cast<std::uint64_t>(__uint128_t{cpu_ns()} * user_ns / (user_ns + system_ns));
    exact.system_ns = cpu_ns() - exact.user_ns;
    exact.unsampled_ns = 0;
    return exact;
  }
};

}  // namespace forge_stat::kernel
