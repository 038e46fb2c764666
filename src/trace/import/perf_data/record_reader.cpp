#include "trace/import/perf_data/record_reader.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/module.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {
namespace {

bool starts_with_impossible_record(std::string_view bytes) {
  return bytes.size() >= sizeof(perf_event_header) &&
         load_bytes<perf_event_header>(bytes.data()).size < sizeof(perf_event_header);
}

// Empty if `bytes` does not hold the whole record.
std::string_view first_perf_record(std::string_view bytes) {
  if (bytes.size() < sizeof(perf_event_header)) return {};
  const auto header = load_bytes<perf_event_header>(bytes.data());
  if (header.size < sizeof(header)) {
    throw Error(fmt::format("a record has the impossible size {}", header.size));
  }
  return header.size <= bytes.size() ? bytes.substr(0, header.size) : std::string_view();
}

}  // namespace

std::span<char> PerfRecordReader::Buffer::room() {
  std::memmove(data_.get(), bytes_.data(), bytes_.size());
  bytes_ = {data_.get(), bytes_.size()};
  return {data_.get() + bytes_.size(), kBytes - bytes_.size()};
}

bool PerfRecordReader::refill(ByteSource& source, std::size_t most) {
  const std::string_view lent = most == SIZE_MAX ? source.lend(input_.bytes().size()) : "";
  if (!lent.empty()) {
    input_.borrow(lent);
    return true;
  }
  const std::span<char> room = input_.room();
  const std::size_t size = source.read(room.first(std::min(room.size(), most)));
  input_.grow(size);
  return size > 0;
}

void PerfRecordReader::advance(std::size_t size) {
  input_.drop(size);
  offset_ += size;
}

bool PerfRecordReader::step(ByteSource& source, std::size_t most) {
  if (!refill(source, most)) return false;
  while (true) {
    advance(content_.take_many(input_.bytes()));
    if (unfinished_ && starts_with_impossible_record(input_.bytes())) return false;
    const std::string_view record = first_perf_record(input_.bytes());
    if (record.empty()) return true;
    lacks_trailing_data_ = !take_record(record, source);
    if (lacks_trailing_data_) return false;
  }
}

bool PerfRecordReader::read(ByteSource& source) {
  while (step(source)) continue;
  return ended_between_records();
}

bool PerfRecordReader::take_record(std::string_view record, ByteSource& source) {
  const auto type = load_bytes<std::uint32_t>(record.data());
  ByteCursor body(record.substr(sizeof(perf_event_header)));
  if (type == ToolRecord::aux_trace) {
    const std::uint64_t size = body.u64();
    content_.aux_bytes += size;
    advance(record.size());
    return read_trailing_data(size, source, nullptr);
  }
  // perf puts the tracing data after its record, and simpleperf inside it.
  if (type == ToolRecord::tracing_data && body.rest().size() <= sizeof(std::uint64_t)) {
    const std::uint32_t size = body.u32();
    PerfMetadata::check_tracing_data_size(size);
    advance(record.size());
    std::string bytes;
    if (!read_trailing_data(size, source, &bytes)) return false;
    content_.metadata.add_feature(PerfFeature::tracing_data, bytes);
    return true;
  }
  if (type == ToolRecord::compressed || type == ToolRecord::compressed2) {
    const std::string_view chunk =
        type == ToolRecord::compressed ? body.rest() : body.bytes(body.u64());
    if (!body.ok()) throw Error("a compressed record is shorter than it says");
    decompress(chunk);
  } else {
    content_.take(record);
  }
  advance(record.size());
  return true;
}

// Reads bytes that follow a record but are not counted in its size. Null `kept` discards them.
bool PerfRecordReader::read_trailing_data(std::uint64_t size, ByteSource& source,
                                          std::string* kept) {
  while (size > 0) {
    if (input_.bytes().empty() && !refill(source)) return false;
    const std::string_view piece = input_.bytes().substr(0, size);
    if (kept != nullptr) kept->append(piece);
    advance(piece.size());
    size -= piece.size();
  }
  return true;
}

void PerfRecordReader::decompress(std::string_view compressed) {
  static const ZstdModule& zstd = load_module<ZstdModule>(
      "the records are compressed, and libzstd.so.1 is missing: install libzstd1");
  if (!zstd_) zstd_ = {zstd.create(), zstd.destroy};
  if (!zstd_) throw std::bad_alloc();
  bool filled = false;  // zstd may then have more output, even with no input left.
  while (!compressed.empty() || filled) {
    std::span<char> output = decompressed_.room();
    const std::size_t room = output.size();
    if (const char* cause = zstd.decompress(zstd_.get(), compressed, output)) {
      throw Error(fmt::format("a compressed record is damaged: {}", cause));
    }
    filled = output.size() == room;
    decompressed_.grow(output.size());
    take_decompressed();
  }
}

void PerfRecordReader::take_decompressed() {
  while (true) {
    decompressed_.drop(content_.take_many(decompressed_.bytes()));
    const std::string_view record = first_perf_record(decompressed_.bytes());
    if (record.empty()) return;
    const auto type = load_bytes<std::uint32_t>(record.data());
    if (type == ToolRecord::compressed || type == ToolRecord::compressed2 ||
        type == ToolRecord::tracing_data || type == ToolRecord::aux_trace) {
      throw Error(fmt::format("a compressed record cannot hold one of type {}", type));
    }
    content_.take(record);
    decompressed_.drop(record.size());
  }
}

}  // namespace forge_stat::trace
