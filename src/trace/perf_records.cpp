#include "trace/perf_records.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::impl {
namespace {

constexpr Code<std::uint64_t> kUnknownRecords{"unknown_records", Severity::note,
                                              "records of an unknown type, skipped: {}"};

// Empty unless all of it is there.
std::string_view first_perf_record(std::string_view bytes) {
  if (bytes.size() < sizeof(perf_event_header)) return {};
  const auto header = load_bytes<perf_event_header>(bytes.data());
  if (header.size < sizeof(header)) {
    throw Error(fmt::format("a record has the impossible size {}", header.size));
  }
  return header.size <= bytes.size() ? bytes.substr(0, header.size) : std::string_view();
}

// In a pipe, these can come before the events have their names.
bool only_describes_code(std::uint32_t type) {
  return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_KSYMBOL ||
         type == PERF_RECORD_BPF_EVENT;
}

}  // namespace

std::span<char> PerfRecords::Buffer::room() {
  std::memmove(data_.get(), data_.get() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  return {data_.get() + end_, kBytes - end_};
}

bool PerfRecords::refill(ByteSource& source) {
  const std::size_t size = source.read(input_.room());
  input_.grow(size);
  return size > 0;
}

void PerfRecords::advance(std::size_t size) {
  input_.drop(size);
  offset_ += size;
}

bool PerfRecords::read(ByteSource& source, std::uint64_t offset) {
  offset_ = offset;
  while (true) {
    if (!metadata_.has_waiting_events()) advance(stream_.push(input_.bytes()));
    const std::string_view record = first_perf_record(input_.bytes());
    if (!record.empty()) {
      if (!take_record(record, source)) return false;
    } else if (!refill(source)) {
      return input_.bytes().empty() && expanded_.bytes().empty();
    }
  }
}

bool PerfRecords::take_record(std::string_view record, ByteSource& source) {
  const auto type = load_bytes<std::uint32_t>(record.data());
  ByteCursor body(record.substr(sizeof(perf_event_header)));
  if (type == ToolRecord::aux_trace) {
    const std::uint64_t size = body.u64();
    advance(record.size());
    return take_attachment(size, source, nullptr);
  }
  if (type == ToolRecord::tracing_data) {
    const std::uint32_t size = body.u32();
    if (size > PerfMetadata::kMaxBytes) {
      throw Error(fmt::format("the tracing data is over {} MiB", PerfMetadata::kMaxBytes >> 20));
    }
    advance(record.size());
    std::string bytes;
    if (!take_attachment(size, source, &bytes)) return false;
    metadata_.add_feature(PerfFeature::tracing_data, bytes);
    return true;
  }
  if (type == ToolRecord::compressed || type == ToolRecord::compressed2) {
    const std::string_view chunk =
        type == ToolRecord::compressed ? body.rest() : body.bytes(body.u64());
    if (!body.ok()) throw Error("a compressed record is shorter than it says");
    expand(chunk);
  } else {
    take_plain(type, record);
  }
  advance(record.size());
  return true;
}

// Bytes that follow a record without counting in its size.
bool PerfRecords::take_attachment(std::uint64_t size, ByteSource& source, std::string* kept) {
  while (size > 0) {
    if (input_.bytes().empty() && !refill(source)) return false;
    const std::string_view piece = input_.bytes().substr(0, size);
    if (kept != nullptr) kept->append(piece);
    advance(piece.size());
    size -= piece.size();
  }
  return true;
}

void PerfRecords::take_plain(std::uint32_t type, std::string_view record) {
  ByteCursor body(record.substr(sizeof(perf_event_header)));
  if (type < ToolRecord::first) {
    if (only_describes_code(type)) return;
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

void PerfRecords::expand(std::string_view compressed) {
  if (!zstd_) zstd_.emplace();
  bool filled = false;
  while (!compressed.empty() || filled) {
    const std::span<char> room = expanded_.room();
    const std::size_t size = zstd_->expand(compressed, room);
    filled = size == room.size();
    expanded_.grow(size);
    take_expanded();
  }
}

void PerfRecords::take_expanded() {
  while (true) {
    if (!metadata_.has_waiting_events()) expanded_.drop(stream_.push(expanded_.bytes()));
    const std::string_view record = first_perf_record(expanded_.bytes());
    if (record.empty()) return;
    const auto type = load_bytes<std::uint32_t>(record.data());
    if (type == ToolRecord::compressed || type == ToolRecord::compressed2 ||
        type == ToolRecord::tracing_data || type == ToolRecord::aux_trace) {
      throw Error(fmt::format("a compressed record cannot hold one of type {}", type));
    }
    take_plain(type, record);
    expanded_.drop(record.size());
  }
}

TraceFacts PerfRecords::finish() {
  declare_events();
  stream_.flush();
  TraceFacts facts;
  stream_.report_loss(facts);
  stream_.report_flaws(facts);
  metadata_.report(facts);
  if (unknown_ > 0) {
    facts.diagnostics.push_back(kUnknownRecords(unknown_));
  }
  return facts;
}

}  // namespace forge_stat::impl
