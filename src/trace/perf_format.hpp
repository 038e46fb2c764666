#pragma once

// The layout and the numbers of perf.data, for its reader and its writer.

#include <array>
#include <cstdint>
#include <string_view>

namespace forge_stat::trace {

inline constexpr std::string_view kPerfMagic = "PERFILE2";

struct PerfSection {
  std::uint64_t offset;
  std::uint64_t size;

  [[nodiscard]] bool within(std::uint64_t file_size) const {
    return offset <= file_size && size <= file_size - offset;
  }
};

struct PerfFileHeader {
  std::uint64_t magic;
  std::uint64_t size;
  std::uint64_t attr_size;  // With the section of its ids, which follows each attr.
  PerfSection attrs;
  PerfSection data;
  PerfSection unused;
  std::array<std::uint64_t, 4> features;
};

// The sections that follow a file's records, by their bit in its header.
struct PerfFeature {
  enum : std::uint8_t {
    tracing_data = 1,
    host_name = 3,
    os_release = 4,
    version = 5,
    architecture = 6,
    cpu_count = 7,
    cpu_description = 8,
    memory = 10,
    command_line = 11,
    event_descriptions = 12,
    folder_form = 24,
    truncated = 255,  // The last, which perf ignores. --record sets it in a capped file.
  };
};

// The records that perf itself writes.
struct ToolRecord {
  enum : std::uint8_t {
    first = 64,
    attr = first,
    tracing_data = 66,
    finished_round = 68,
    aux_trace = 71,
    event_update = 78,
    feature = 80,
    compressed = 81,
    compressed2 = 83,
    last_known = 86,
  };
};

}  // namespace forge_stat::trace
