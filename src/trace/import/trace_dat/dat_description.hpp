#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/trace_dat/dat_file.hpp"

namespace forge_stat::trace {

inline constexpr std::string_view kTraceDatMagic = "\x17\x08\x44tracing";

// All that a trace.dat says besides its events. Versions 6 and 7 lay it out differently.
struct DatDescription {
  static constexpr std::size_t kMaxBytes = std::size_t{64} << 20;
  static constexpr std::size_t kMaxBuffers = 64;
  static constexpr std::size_t kMaxPageBytes = std::size_t{1} << 20;
  static constexpr std::size_t kMaxPageBytesOfAllCpus = std::size_t{256} << 20;

  struct Cpu {
    std::int32_t number = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    // From the kernel's statistics, if the file has them.
    std::uint64_t overwritten = 0;
    std::uint64_t discarded = 0;
    std::uint64_t read = 0;
  };

  // The top buffer, whose name is empty, or an instance.
  struct Buffer {
    std::string name;
    std::string clock;  // Empty if the file does not say.
    std::uint32_t page_bytes = 0;
    bool compressed = false;
    std::vector<Cpu> cpus;  // Those that have data.
  };

  struct Format {
    std::string system;
    std::string text;
  };

  std::vector<Buffer> buffers;
  std::map<std::uint64_t, Format> formats;  // By id.
  std::size_t long_bytes = 8;               // In the kernel, which trace-cmd's own may not match.
  std::size_t page_header_bytes = 16;
  std::string names;      // Lines of "TID NAME".
  std::string processes;  // Lines of "TID PID".
  std::string kernel;
  std::string architecture;
  std::uint32_t cpu_count = 0;
  // Turn x86-tsc's ticks into nanoseconds, if the multiplier is not 0.
  std::uint32_t tick_multiplier = 0;
  std::uint32_t tick_shift = 0;
  bool lacks_buffers = false;  // The file ends before the description of some.
};

// Throws Error.
DatDescription read_dat_description(DatFile& file);

}  // namespace forge_stat::trace
