#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace forge_stat::symbols {

// Why some code has no name.
enum class Gap : std::uint8_t {
  none,
  stripped,
  missing,
  changed,
  unreadable,
  damaged,
  no_jit_map,
  kernel_hidden,
  other_kernel,
  unmapped,
};

// What is known of a file that was mapped. Times are on the wall clock.
struct MappedFile {
  std::string path;
  std::vector<std::string> other_paths;  // That may lead to it, such as those in /proc/PID.
  std::string build_id;
  std::uint64_t inode = 0;  // These two are 0 if unknown.
  std::uint64_t generation = 0;
  std::uint64_t mapped_ns = UINT64_MAX;
  // If the build id was read only afterwards, when that was.
  std::uint64_t build_id_read_ns = 0;
};

// A file that has been shown to be the one that was mapped, or else why there is none.
struct CodeFile {
  Gap gap = Gap::none;
  std::string path;  // Empty for the vDSO of the running kernel.
  std::uint64_t inode = 0;
  std::uint64_t changed_ns = 0;
  std::uint64_t size = 0;

  // Fails if the file has changed again.
  [[nodiscard]] Fd open() const;
};

CodeFile find_code_file(const MappedFile& mapped);

// Never opens a device or waits for a pipe. On failure errno has the cause.
Fd open_regular_file(const std::string& path, struct stat& status);
std::uint64_t ns_of(const timespec& time);

}  // namespace forge_stat::symbols
