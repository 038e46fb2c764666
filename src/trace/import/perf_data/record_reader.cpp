#include "trace/import/perf_data/record_reader.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/module.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t> kUnknownRecords{"unknown_records", Severity::note,
                                              "records of an unknown type, skipped: {}"};

// Empty if `bytes` does not hold the whole record.
std::string_view first_perf_record(std::string_view bytes) {
  if (bytes.size() < sizeof(perf_event_header)) return {};
  const auto header = load_bytes<perf_event_header>(bytes.data());
  if (header.size < sizeof(header)) {
    throw Error(fmt::format("a record has the impossible size {}", header.size));
  }
  return header.size <= bytes.size() ? bytes.substr(0, header.size) : std::string_view();
}

// In a pipe these can come before the events' names, so they must not get the events declared.
bool is_code_mapping_record(std::uint32_t type) {
  return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_KSYMBOL ||
         type == PERF_RECORD_BPF_EVENT;
}

}  // namespace

std::span<char> PerfRecordReader::Buffer::room() {
  std::memmove(data_.get(), data_.get() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  return {data_.get() + end_, kBytes - end_};
}

bool PerfRecordReader::refill(ByteSource& source) {
  const std::size_t size = source.read(input_.room());
  input_.grow(size);
  return size > 0;
}

void PerfRecordReader::advance(std::size_t size) {
  input_.drop(size);
  offset_ += size;
}

bool PerfRecordReader::read(ByteSource& source, std::uint64_t offset) {
  offset_ = offset;
  while (true) {
    if (!metadata_.has_pending_events()) advance(stream_.push(input_.bytes()));
    const std::string_view record = first_perf_record(input_.bytes());
    if (!record.empty()) {
      if (!take_record(record, source)) return false;
    } else if (!refill(source)) {
      return input_.bytes().empty() && decompressed_.bytes().empty();
    }
  }
}

bool PerfRecordReader::take_record(std::string_view record, ByteSource& source) {
  const auto type = load_bytes<std::uint32_t>(record.data());
  ByteCursor body(record.substr(sizeof(perf_event_header)));
  if (type == ToolRecord::aux_trace) {
    const std::uint64_t size = body.u64();
    advance(record.size());
    return read_trailing_data(size, source, nullptr);
  }
  if (type == ToolRecord::tracing_data) {
    const std::uint32_t size = body.u32();
    if (size > PerfMetadata::kMaxBytes) {
      throw Error(fmt::format("the tracing data is over {} MiB", PerfMetadata::kMaxBytes >> 20));
    }
    advance(record.size());
    std::string bytes;
    if (!read_trailing_data(size, source, &bytes)) return false;
    metadata_.add_feature(PerfFeature::tracing_data, bytes);
    return true;
  }
  if (type == ToolRecord::compressed || type == ToolRecord::compressed2) {
    const std::string_view chunk =
        type == ToolRecord::compressed ? body.rest() : body.bytes(body.u64());
    if (!body.ok()) throw Error("a compressed record is shorter than it says");
    decompress(chunk);
  } else {
    take_simple_record(type, record);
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

void PerfRecordReader::take_simple_record(std::uint32_t type, std::string_view record) {
  ByteCursor body(record.substr(sizeof(perf_event_header)));
  if (type < ToolRecord::first) {
    if (is_code_mapping_record(type)) return;
    declare_events();
    stream_.push(record);
  } else if (type == ToolRecord::finished_round) {
    stream_.finish_round();
  } else if (type == ToolRecord::attr) {
    ByteCursor start = body;
    start.u32();
    const std::uint32_t size = start.u32();
    const std::string_view attr = body.bytes(size != 0 ? size : PERF_ATTR_SIZE_VER0);
    metadata_.add_event(attr, body.rest());
  } else if (type == ToolRecord::event_update) {
    metadata_.update_event(body.rest());
  } else if (type == ToolRecord::feature) {
    const std::uint64_t feature = body.u64();
    // A pipe has no folder, and brings its tracing data in a record of its own.
    if (feature != PerfFeature::folder_form && feature != PerfFeature::tracing_data) {
      metadata_.add_feature(feature, body.rest());
    }
  } else if (type > ToolRecord::last_known) {
    ++unknown_;
  }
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
    if (!metadata_.has_pending_events()) decompressed_.drop(stream_.push(decompressed_.bytes()));
    const std::string_view record = first_perf_record(decompressed_.bytes());
    if (record.empty()) return;
    const auto type = load_bytes<std::uint32_t>(record.data());
    if (type == ToolRecord::compressed || type == ToolRecord::compressed2 ||
        type == ToolRecord::tracing_data || type == ToolRecord::aux_trace) {
      throw Error(fmt::format("a compressed record cannot hold one of type {}", type));
    }
    take_simple_record(type, record);
    decompressed_.drop(record.size());
  }
}

TraceFacts PerfRecordReader::finish() {
  declare_events();
  stream_.flush();
  TraceFacts facts;
  stream_.report_loss(facts);
  stream_.report_flaws(facts);
  metadata_.report(facts);
  if (unknown_ > 0) facts.diagnostics.push_back(kUnknownRecords(unknown_));
  return facts;
}

}  // namespace forge_stat::trace
