#pragma once

#include <cerrno>
#include <cstdint>

#include "base/perf_abi.hpp"

namespace forge_stat::kernel {

inline constexpr std::uint64_t kFormatTimes =
    PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

inline perf_event_attr make_attr(std::uint32_t type, std::uint64_t config) {
  return {.type = type, .size = sizeof(perf_event_attr), .config = config};
}

// An enabled event that counts only user mode, which needs the least privilege.
inline perf_event_attr user_mode_attr(std::uint32_t type, std::uint64_t config) {
  perf_event_attr attr = make_attr(type, config);
  attr.read_format = kFormatTimes;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

// A disabled event that counts nothing, is always scheduled, and needs no privilege.
inline perf_event_attr dummy_attr() {
  perf_event_attr attr = user_mode_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  attr.disabled = 1;
  return attr;
}

inline bool is_permission_error(int error) { return error == EACCES || error == EPERM; }
inline bool is_out_of_descriptors(int error) { return error == EMFILE || error == ENFILE; }

}  // namespace forge_stat::kernel
