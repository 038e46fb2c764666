#pragma once

#include <cstdint>
#include <string_view>

namespace forge_stat::trace {

// The kernel's mapping has this for a path, and then the name of a symbol.
inline constexpr std::string_view kKernelPath = "[kernel.kallsyms]";
inline constexpr std::uint16_t kMappingHasBuildId = 1U << 14;  // In `misc`, since Linux 5.12.

// Code that a process, or the kernel, has from now on at some addresses. Its views are valid only
// during the call that delivers it.
struct Mapping {
  bool in_kernel = false;
  // The build id was read when the recording ended, so it may be that of a later file.
  bool build_id_is_late = false;
  std::int32_t pid = -1;
  std::uint64_t time_ns = 0;  // 0 if it predates the trace.
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  // In the file. For the kernel, the address of the symbol in `path`.
  std::uint64_t inode = 0;   // These two are 0 if unknown.
  std::uint64_t generation = 0;
  std::string_view build_id;  // Its bytes. Empty if unknown.
  std::string_view path;
};

// What a sample copied from a task, so that its stack can be unwound later.
struct UserState {
  std::uint64_t mask = 0;      // Which registers there are, by perf's numbers.
  std::string_view registers;  // Eight bytes for each. Empty unless it is a 64-bit user task.
  std::string_view stack;      // From the stack pointer on.
};

}  // namespace forge_stat::trace
