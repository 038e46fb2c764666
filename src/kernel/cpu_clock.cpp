#include "kernel/cpu_clock.hpp"

#include <cstdint>
#include <ctime>

#include "base/clock.hpp"

namespace forge_stat::kernel {
namespace {

// The low bits of a CPU clock's id. The first two are sampled at the tick, and the last is exact.
enum CpuClock : std::uint8_t { sampled_total = 0, sampled_user = 1, run_time = 2 };

std::optional<std::uint64_t> read_cpu_clock(pid_t pid, CpuClock which) {
  timespec time{};
  const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3 | which);
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

std::optional<Usage> read_cpu_clocks(pid_t pid) {
  const auto user = read_cpu_clock(pid, sampled_user);
  const auto total = read_cpu_clock(pid, sampled_total);
  const auto exact = read_cpu_clock(pid, run_time);
  if (!user || !total || !exact) return std::nullopt;
  // The split is known only by the tick, and so is the clock of a thread that is on a CPU.
  return Usage{.user_ns = *user,
               .system_ns = *total - *user,
               .rounding = *exact,
               .unsampled_ns = static_cast<std::int64_t>(*exact - *total)};
}

}  // namespace forge_stat::kernel
