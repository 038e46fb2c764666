#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "trace/byte_source.hpp"
#include "trace/import/perf_data/content.hpp"
#include "trace/import/perf_data/module/zstd.hpp"

namespace forge_stat::trace {

// Splits one file of a perf.data into records, and decompresses them. After an Error, offset()
// tells where it happened.
class PerfRecordReader {
 public:
  // `offset` is where the records start in the file.
  explicit PerfRecordReader(PerfContent& content, std::uint64_t offset = 0)
      : content_(content), offset_(offset) {}

  // A recorder that is killed may leave zeros, or the start of its features, after its records.
  void expect_unfinished() { unfinished_ = true; }

  // Reads up to `most` bytes, and takes the records that are now whole. False at the end.
  bool step(ByteSource& source, std::size_t most = SIZE_MAX);

  // Reads all of `source`. False if it ends inside a record.
  bool read(ByteSource& source);

  [[nodiscard]] bool ended_between_records() const {
    return !lacks_trailing_data_ && input_.bytes().empty() && decompressed_.bytes().empty();
  }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  // Has room for the longest record and more, yet stays in the processor's cache.
  class Buffer {
   public:
    [[nodiscard]] std::string_view bytes() const { return bytes_; }
    void drop(std::size_t size) { bytes_.remove_prefix(size); }
    void borrow(std::string_view bytes) { bytes_ = bytes; }
    std::span<char> room();
    void grow(std::size_t size) { bytes_ = {data_.get(), bytes_.size() + size}; }

   private:
    static constexpr std::size_t kBytes = std::size_t{256} << 10;
    std::unique_ptr<char[]> data_ = std::make_unique_for_overwrite<char[]>(kBytes);
    std::string_view bytes_{data_.get(), 0};
  };

  bool refill(ByteSource& source, std::size_t most = SIZE_MAX);
  void advance(std::size_t size);
  bool take_record(std::string_view record, ByteSource& source);
  bool read_trailing_data(std::uint64_t size, ByteSource& source, std::string* kept);
  void decompress(std::string_view compressed);
  void take_decompressed();

  PerfContent& content_;
  Buffer input_;
  std::uint64_t offset_;
  bool unfinished_ = false;
  bool lacks_trailing_data_ = false;
  // `perf record -z` spreads one zstd stream over all its compressed records.
  std::unique_ptr<ZstdModule::Stream, decltype(ZstdModule::destroy)> zstd_{nullptr, nullptr};
  Buffer decompressed_;  // A record may straddle two compressed ones.
};

}  // namespace forge_stat::trace
