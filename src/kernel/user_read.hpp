#pragma once

#include <linux/perf_event.h>

#if defined(__x86_64__)
#include <x86intrin.h>
#endif

#include <atomic>
#include <cstdint>

// Reading one's own hardware counters through the events' mapped pages, with no system call.
namespace forge_stat::kernel {

// The instructions that read a counter and the clock of the page's time fields.
struct ThisCpu {
#if defined(__x86_64__)
  static constexpr bool kHasUserReads = true;
  static std::uint64_t counter(std::uint32_t index) noexcept {
    return __rdpmc(static_cast<int>(index));
  }
  static std::uint64_t clock() noexcept { return __rdtsc(); }
#elif defined(__aarch64__)
  static constexpr bool kHasUserReads = true;

  // A register's name is part of the instruction. 31 is the cycle counter and 32 the instruction
  // counter, whose name only recent assemblers know.
  [[gnu::always_inline]] static std::uint64_t counter(std::uint32_t index) noexcept {
    std::uint64_t value = 0;
#define FORGE_STAT_READ(number, name)            \
  case number:                                   \
    asm volatile("mrs %0, " name : "=r"(value)); \
    break;
#define FORGE_STAT_ONE(n) FORGE_STAT_READ(n, "pmevcntr" #n "_el0")
#define FORGE_STAT_FIVE(a, b, c, d, e) \
  FORGE_STAT_ONE(a) FORGE_STAT_ONE(b) FORGE_STAT_ONE(c) FORGE_STAT_ONE(d) FORGE_STAT_ONE(e)
    switch (index) {
      FORGE_STAT_FIVE(0, 1, 2, 3, 4)
      FORGE_STAT_FIVE(5, 6, 7, 8, 9)
      FORGE_STAT_FIVE(10, 11, 12, 13, 14)
      FORGE_STAT_FIVE(15, 16, 17, 18, 19)
      FORGE_STAT_FIVE(20, 21, 22, 23, 24)
      FORGE_STAT_FIVE(25, 26, 27, 28, 29)
      FORGE_STAT_ONE(30)
      FORGE_STAT_READ(31, "pmccntr_el0")
      FORGE_STAT_READ(32, "s3_3_c9_c4_0")
      default:
        break;
    }
#undef FORGE_STAT_FIVE
#undef FORGE_STAT_ONE
#undef FORGE_STAT_READ
    return value;
  }

  static std::uint64_t clock() noexcept {
    std::uint64_t value = 0;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(value));
    return value;
  }
#else
  static constexpr bool kHasUserReads = false;
  static std::uint64_t counter(std::uint32_t) noexcept { return 0; }
  static std::uint64_t clock() noexcept { return 0; }
#endif
};

using EventPage = const volatile perf_event_mmap_page;

struct UserReading {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

namespace capability {
inline constexpr std::uint64_t kCounter = 1 << 2;     // cap_user_rdpmc
inline constexpr std::uint64_t kClock = 1 << 3;       // cap_user_time
inline constexpr std::uint64_t kShortClock = 1 << 5;  // cap_user_time_short
}  // namespace capability

// Nanoseconds since the kernel last wrote the page's times.
[[gnu::always_inline]] inline std::uint64_t time_since_update(EventPage& page,
                                                              std::uint64_t capabilities,
                                                              std::uint64_t cycles) noexcept {
  if ((capabilities & capability::kShortClock) != 0) {
    const std::uint64_t base = page.time_cycles;
    cycles = base + ((cycles - base) & page.time_mask);
  }
  const auto scaled = static_cast<__uint128_t>(cycles) * page.time_mult >> (page.time_shift & 63);
  return page.time_offset + static_cast<std::uint64_t>(scaled);
}

// False if the event is not on this CPU's PMU now, or may not be read this way. Only a group's
// leader needs its times read.
template <bool kWithTimes, typename Cpu = ThisCpu>
[[gnu::always_inline]] inline bool read_page(EventPage& page, UserReading& reading) noexcept {
  constexpr std::uint64_t kNeeded = capability::kCounter | (kWithTimes ? capability::kClock : 0);
  // The kernel writes the page only on this CPU, so the lock needs no more than compiler barriers.
  for (;;) {
    const std::uint32_t sequence = page.lock;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const std::uint32_t index = page.index;
    const std::uint64_t capabilities = page.capabilities;
    if (index == 0 || (capabilities & kNeeded) != kNeeded) return false;

    // The hardware counts up from minus its period, in fewer than 64 bits.
    const unsigned unused_bits = -page.pmc_width & 63U;
    const auto counter = static_cast<std::int64_t>(Cpu::counter(index - 1) << unused_bits);
    reading.value = page.offset + static_cast<std::uint64_t>(counter >> unused_bits);
    if constexpr (kWithTimes) {
      const std::uint64_t since = time_since_update(page, capabilities, Cpu::clock());
      reading.enabled_ns = page.time_enabled + since;
      reading.running_ns = page.time_running + since;
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (page.lock == sequence) [[likely]] {
      return true;
    }
  }
}

}  // namespace forge_stat::kernel
