#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace forge_stat::report {

// Rows of integers, as zigzag varints. A row's first is its time, less that of the row before.
// report/timeline/viewer/data.js names the columns of each kind.
struct PageTable {
  std::string bytes;
  std::size_t rows = 0;
  std::uint64_t last_ns = 0;

  void put(std::int64_t value) {
    auto rest = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
    for (; rest >= 128; rest >>= 7) bytes += static_cast<char>(rest | 128);
    bytes += static_cast<char>(rest);
  }

  // The row that starts at `at`, which moves on to the next.
  template <std::size_t Width>
  std::array<std::int64_t, Width> row(std::size_t& at) const {
    std::array<std::int64_t, Width> values{};
    for (std::int64_t& value : values) {
      std::uint64_t zigzag = 0;
      for (std::uint64_t byte = 128, shift = 0; byte >= 128; shift += 7) {
        byte = static_cast<unsigned char>(bytes[at++]);
        zigzag |= (byte & 127) << shift;
      }
      value = static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
    }
    return values;
  }
};

}  // namespace forge_stat::report
