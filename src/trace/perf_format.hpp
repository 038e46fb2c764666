#pragma once

// The layout and the numbers of perf.data, for its reader and its writer.

#include <array>
#include <cstdint>
#include <string_view>

namespace forge_stat::trace {

inline constexpr std::string_view kPerfMagic = "PERFILE2";

// `perf record --off-cpu` gives its samples times from here on, only so that they sort last.
inline constexpr std::uint64_t kPlaceholderTime = 18'446'744'069'000'000'000U;

inline constexpr std::string_view kHoldsOnlyCounts =
    "this is from `perf stat record`, so it holds counts and no samples: `perf stat report` "
    "prints them";

// While --record is writing a file, the header's `spare` section has this and then a copy of each
// feature as its bit, its size and its bytes. That is for when the recorder is killed.
inline constexpr std::string_view kSpareFeaturesMagic = "FORGEFT1";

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
  PerfSection spare;  // perf no longer uses it.
  std::array<std::uint64_t, 4> features;
};

// The sections that follow a file's records, by their bit in its header.
struct PerfFeature {
  enum : std::uint8_t {
    tracing_data = 1,
    build_ids = 2,
    host_name = 3,
    os_release = 4,
    version = 5,
    architecture = 6,
    cpu_count = 7,
    cpu_description = 8,
    memory = 10,
    command_line = 11,
    event_descriptions = 12,
    counts_only = 19,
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
    build_id = 67,
    finished_round = 68,
    aux_trace = 71,
    stat_config = 75,
    event_update = 78,
    feature = 80,
    compressed = 81,
    compressed2 = 83,
    last_known = 86,
  };
};

// The records that Android's simpleperf adds.
struct SimpleperfRecord {
  enum : std::uint16_t {
    first = 32769,
    piece = 32772,  // Of a record that is too long for its header.
    end_of_pieces = 32773,
    event_ids = 32774,
    tracing_data = 32777,
    last_known = 32778,
  };
};

}  // namespace forge_stat::trace
