#include "trace/sample_layout.hpp"

#include <bit>

namespace forge_stat::impl {

SampleLayout::SampleLayout(const perf_event_attr& attr)
    : read_format_(attr.read_format),
      has_counts_((attr.sample_type & PERF_SAMPLE_READ) != 0),
      has_call_chain_((attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0),
      has_payload_((attr.sample_type & PERF_SAMPLE_RAW) != 0) {
  for (const std::uint64_t part :
       {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TID, PERF_SAMPLE_TIME, PERF_SAMPLE_ADDR,
        PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU, PERF_SAMPLE_PERIOD}) {
    sample_.append(attr.sample_type & part);
  }
  if (attr.sample_id_all == 0) return;
  for (const std::uint64_t part :
       {PERF_SAMPLE_TID, PERF_SAMPLE_TIME, PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,
        PERF_SAMPLE_IDENTIFIER}) {
    trailer_.append(attr.sample_type & part);
  }
}

void SampleLayout::Places::append(std::uint64_t part) {
  if (part == 0) return;
  if (part == PERF_SAMPLE_TID) task = size;
  if (part == PERF_SAMPLE_TIME) time = size;
  if (part == PERF_SAMPLE_CPU) cpu = size;
  if (part == PERF_SAMPLE_IDENTIFIER || (part == PERF_SAMPLE_ID && id == kAbsent)) id = size;
  size += sizeof(std::uint64_t);
}

bool SampleLayout::read_trailer(std::string_view& body, Record& record) const {
  if (body.size() < trailer_.size) return false;
  body.remove_suffix(trailer_.size);
  trailer_.read(body.data() + body.size(), record);
  return true;
}

std::string_view SampleLayout::past_counts_and_call_chain(std::string_view rest) const {
  constexpr std::uint64_t kWord = sizeof(std::uint64_t);
  constexpr std::uint64_t kTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  constexpr std::uint64_t kFormatLost = 1U << 4;  // Not in the headers before Linux 6.0.
  ByteCursor cursor(rest);
  if (has_counts_) {
    const std::uint64_t members = (read_format_ & PERF_FORMAT_GROUP) != 0 ? cursor.u64() : 1;
    cursor.array(std::popcount(read_format_ & kTimes), kWord);
    cursor.array(members,
                 kWord * (1 + std::popcount(read_format_ & (PERF_FORMAT_ID | kFormatLost))));
  }
  if (has_call_chain_) cursor.array(cursor.u64(), kWord);
  return cursor.rest();
}

}  // namespace forge_stat::impl
