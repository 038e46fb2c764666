#pragma once

#include <cstdint>
#include <ctime>

namespace forge_stat::inline base {

inline constexpr std::uint64_t kMicrosecond = 1'000;
inline constexpr std::uint64_t kMillisecond = 1'000'000;
inline constexpr std::uint64_t kSecond = 1'000'000'000;

inline std::uint64_t clock_ns(clockid_t clock) noexcept {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

inline std::uint64_t monotonic_ns() noexcept { return clock_ns(CLOCK_MONOTONIC); }

// The CPU time that the calling thread has used.
inline std::uint64_t thread_cpu_ns() noexcept { return clock_ns(CLOCK_THREAD_CPUTIME_ID); }

inline timespec to_timespec(std::uint64_t ns) noexcept {
  return {static_cast<time_t>(ns / kSecond), static_cast<long>(ns % kSecond)};
}

inline void sleep_ns(std::uint64_t ns) noexcept {
  const timespec pause = to_timespec(ns);
  nanosleep(&pause, nullptr);
}

}  // namespace forge_stat::inline base
