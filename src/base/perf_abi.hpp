#pragma once

// linux/perf_event.h, and the constants that it has gained since Linux 5.10. They have names of our
// own because the preprocessor cannot tell whether an enumerator exists.

#include <linux/perf_event.h>

#include <cstdint>

namespace forge_stat::inline base {

inline constexpr std::uint64_t kCgroupSwitches = 11;  // PERF_COUNT_SW_CGROUP_SWITCHES, 5.13
inline constexpr int kPmuTypeShift = 32;              // PERF_PMU_TYPE_SHIFT, 5.13
inline constexpr std::uint64_t kHardwareEventMask = 0xffffffff;  // PERF_HW_EVENT_MASK, 5.13
inline constexpr std::uint64_t kFormatLost = 1U << 4;            // PERF_FORMAT_LOST, 6.0

}  // namespace forge_stat::inline base
