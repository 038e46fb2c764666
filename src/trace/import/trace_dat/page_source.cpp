#include "trace/import/trace_dat/page_source.hpp"

#include <algorithm>

#include "trace/byte_cursor.hpp"

namespace forge_stat::trace {

DatPageSource::DatPageSource(DatReading& reading, const DatDescription::Buffer& buffer,
                             const DatDescription::Cpu& cpu)
    : reading_(reading),
      page_bytes_(buffer.page_bytes),
      compressed_(buffer.compressed),
      offset_(cpu.offset),
      left_(cpu.size) {
  if (!compressed_) return;
  // The number of chunks comes first, and the CPU's size leaves it out.
  char count[sizeof(chunks_left_)];
  const bool whole = reading.file.read(offset_, count) == sizeof(count);
  chunks_left_ = whole ? load_bytes<std::uint32_t>(count) : 1;
  if (whole) offset_ += sizeof(count);
}

std::string_view DatPageSource::next(bool& gap) {
  if (held_given_ == held_.size()) {
    held_given_ = 0;
    if (!(compressed_ ? read_compressed(gap) : read_plain(gap))) std::string().swap(held_);
  }
  const std::string_view page = std::string_view(held_).substr(held_given_, page_bytes_);
  held_given_ += page.size();
  return page;
}

std::size_t DatPageSource::most_held() const {
  return std::max<std::size_t>(reading_.bytes_per_cpu / page_bytes_, 1) * page_bytes_;
}

void DatPageSource::advance(std::uint64_t bytes) {
  constexpr std::uint64_t kProgressStep = std::uint64_t{4} << 20;
  offset_ += bytes;
  left_ -= bytes;
  const std::uint64_t steps = reading_.bytes_read / kProgressStep;
  reading_.bytes_read += bytes;
  if (reading_.progress && reading_.bytes_read / kProgressStep != steps) {
    reading_.progress(reading_.bytes_read, reading_.file.size());
  }
}

bool DatPageSource::read_plain(bool& gap) {
  constexpr std::size_t kReadBytes = std::size_t{64} << 10;  // Small enough to stay in the cache.
  if (left_ == 0) return false;
  held_.resize(std::min<std::uint64_t>({left_, most_held(), std::max(kReadBytes, page_bytes_)}));
  held_.resize(reading_.file.read(offset_, held_));
  advance(held_.size());
  if (!held_.empty()) return true;
  reading_.cut_short = gap = true;
  left_ = 0;
  return false;
}

bool DatPageSource::find_chunk(bool& gap) {
  char header[sizeof(chunk_)];
  if (chunks_left_ == 0 && left_ < sizeof(header)) return false;
  const bool whole = reading_.file.read(offset_, header) == sizeof(header);
  chunk_ = whole ? load_bytes<DatFile::Packing>(header) : DatFile::Packing{};
  chunk_given_ = 0;
  const std::uint64_t size = sizeof(header) + std::uint64_t{chunk_.packed_bytes};
  if (!whole || (size <= left_ && size > reading_.file.size() - offset_)) {
    reading_.cut_short = true;
  } else if (chunks_left_ == 0 || size > left_ || chunk_.plain_bytes == 0 ||
             chunk_.plain_bytes > std::min(kMaxChunkPages * page_bytes_, kMaxChunkBytes)) {
    ++reading_.damaged_parts;
  } else {
    --chunks_left_;
    advance(sizeof(header));
    return true;
  }
  gap = true;
  chunk_ = {};
  left_ = chunks_left_ = 0;
  return false;
}

// With very many CPUs, each holds a part of its chunk, and decompresses it again for the next part.
bool DatPageSource::read_compressed(bool& gap) {
  while (chunk_given_ < chunk_.plain_bytes || find_chunk(gap)) {
    const bool fits = chunk_.plain_bytes <= most_held();
    std::string& plain = fits ? held_ : reading_.chunk;
    plain.resize(chunk_.plain_bytes);
    const bool unpacked = reading_.file.unpack(offset_, chunk_.packed_bytes, plain);
    if (unpacked && !fits) held_.assign(plain, chunk_given_, most_held());
    chunk_given_ += unpacked ? held_.size() : chunk_.plain_bytes;
    if (chunk_given_ >= chunk_.plain_bytes) advance(chunk_.packed_bytes);
    if (unpacked) return true;
    ++reading_.damaged_parts;
    gap = true;
  }
  return false;
}

}  // namespace forge_stat::trace
