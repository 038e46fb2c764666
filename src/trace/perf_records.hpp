#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "trace/byte_source.hpp"
#include "trace/perf_metadata.hpp"
#include "trace/record_stream.hpp"
#include "trace/zstd_chunks.hpp"

namespace forge_stat::impl {

// Walks the records of a perf.data, in either form: it hands the kernel's to a RecordStream, and
// acts on perf's own. Its errors lack the offset, which offset() then gives.
class PerfRecords {
 public:
  PerfRecords(PerfMetadata& metadata, Sink& sink) : metadata_(metadata), stream_(sink) {}

  void declare_events() { metadata_.declare_events(stream_); }

  // Reads to the end of `source`, which is at `offset` in the file. False if that end falls inside
  // a record.
  bool read(ByteSource& source, std::uint64_t offset);

  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  // Delivers what is held back.
  TraceFacts finish();

 private:
  // Has room for the longest record and more, yet stays in the processor's cache.
  class Buffer {
   public:
    [[nodiscard]] std::string_view bytes() const { return {data_.get() + begin_, end_ - begin_}; }
    void drop(std::size_t size) { begin_ += size; }
    std::span<char> room();
    void grow(std::size_t size) { end_ += size; }

   private:
    static constexpr std::size_t kBytes = std::size_t{256} << 10;
    std::unique_ptr<char[]> data_ = std::make_unique_for_overwrite<char[]>(kBytes);
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
  };

  bool refill(ByteSource& source);
  void advance(std::size_t size);
  bool take_record(std::string_view record, ByteSource& source);
  bool take_attachment(std::uint64_t size, ByteSource& source, std::string* kept);
  void take_plain(std::uint32_t type, std::string_view record);
  void expand(std::string_view compressed);
  void take_expanded();

  PerfMetadata& metadata_;
  RecordStream stream_;
  Buffer input_;
  std::uint64_t offset_ = 0;
  std::optional<ZstdChunks> zstd_;
  Buffer expanded_;  // A record may straddle two compressed ones.
  std::uint64_t unknown_ = 0;
};

}  // namespace forge_stat::impl
