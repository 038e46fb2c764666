#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "trace/byte_source.hpp"
#include "trace/import/perf_data/metadata.hpp"
#include "trace/import/perf_data/module/zstd.hpp"
#include "trace/record_stream.hpp"

namespace forge_stat::trace {

// Reads the records of a perf.data in either form. It passes the kernel's records to a
// RecordStream, and handles perf's own. After an Error, offset() tells where it happened.
class PerfRecordReader {
 public:
  PerfRecordReader(PerfMetadata& metadata, Sink& sink) : metadata_(metadata), stream_(sink) {}

  void declare_events() { metadata_.declare_events(stream_); }

  // Reads all of `source`, which starts at `offset` in the file. False if it ends inside a record.
  bool read(ByteSource& source, std::uint64_t offset);

  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  // Delivers the records that were held back for ordering.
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
  bool read_trailing_data(std::uint64_t size, ByteSource& source, std::string* kept);
  void take_simple_record(std::uint32_t type, std::string_view record);
  void decompress(std::string_view compressed);
  void take_decompressed();

  PerfMetadata& metadata_;
  RecordStream stream_;
  Buffer input_;
  std::uint64_t offset_ = 0;
  // `perf record -z` spreads one zstd stream over all its compressed records.
  std::unique_ptr<ZstdModule::Stream, decltype(ZstdModule::destroy)> zstd_{nullptr, nullptr};
  Buffer decompressed_;  // A record may straddle two compressed ones.
  std::uint64_t unknown_ = 0;
};

}  // namespace forge_stat::trace
