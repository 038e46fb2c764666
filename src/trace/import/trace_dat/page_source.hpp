#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/import/importer.hpp"
#include "trace/import/trace_dat/dat_description.hpp"

namespace forge_stat::trace {

// What the readers of all CPUs share.
struct DatReading {
  DatFile& file;
  const DatDescription& description;
  const Progress& progress;
  std::size_t bytes_per_cpu = 0;  // How much each may hold, though it always holds a page.
  std::string chunk;              // One that is too large for its CPU to hold.
  std::uint64_t bytes_read = 0;
  std::uint64_t damaged_parts = 0;
  bool cut_short = false;
};

// Gives one CPU's pages in turn.
class DatPageSource {
 public:
  static constexpr std::size_t kMaxChunkPages = 256;  // trace-cmd compresses 10 at a time.
  static constexpr std::size_t kMaxChunkBytes = std::size_t{16} << 20;

  DatPageSource(DatReading& reading, const DatDescription::Buffer& buffer,
                const DatDescription::Cpu& cpu);

  // Empty at the end, and short if the file was cut. Sets `gap` if it had to pass over any.
  std::string_view next(bool& gap);

  [[nodiscard]] std::size_t page_bytes() const { return page_bytes_; }

 private:
  bool read_plain(bool& gap);
  bool read_compressed(bool& gap);
  bool find_chunk(bool& gap);
  void advance(std::uint64_t bytes);
  [[nodiscard]] std::size_t most_held() const;

  DatReading& reading_;
  std::size_t page_bytes_;
  bool compressed_;
  std::uint64_t offset_;
  std::uint64_t left_;
  std::uint32_t chunks_left_ = 0;
  DatFile::Packing chunk_{};     // The one whose compressed bytes are at offset_.
  std::size_t chunk_given_ = 0;  // How many of its plain bytes have been held.
  std::string held_;
  std::size_t held_given_ = 0;
};

}  // namespace forge_stat::trace
