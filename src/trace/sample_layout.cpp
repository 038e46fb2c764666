#include "trace/sample_layout.hpp"

#include <bit>

#include "base/perf_abi.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::uint64_t kWord = sizeof(std::uint64_t);
constexpr std::uint64_t kTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

}  // namespace

SampleLayout::SampleLayout(const perf_event_attr& attr)
    : read_format_(attr.read_format),
      has_counts_((attr.sample_type & PERF_SAMPLE_READ) != 0),
      has_call_chain_((attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0),
      has_payload_((attr.sample_type & PERF_SAMPLE_RAW) != 0) {
  if (attr.freq == 0 && attr.sample_period != 0) fixed_period_ = attr.sample_period;
  if ((attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0) branch_type_ = attr.branch_sample_type;
  if ((~attr.sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)) == 0)
    user_registers_ = attr.sample_regs_user;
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

void SampleLayout::Offsets::append(std::uint64_t part) {
  if (part == 0) return;
  if (part == PERF_SAMPLE_TID) task = size;
  if (part == PERF_SAMPLE_TIME) time = size;
  if (part == PERF_SAMPLE_CPU) cpu = size;
  if (part == PERF_SAMPLE_IP) ip = size;
  if (part == PERF_SAMPLE_PERIOD) period = size;
  if (part == PERF_SAMPLE_IDENTIFIER || (part == PERF_SAMPLE_ID && id == kAbsent)) id = size;
  size += sizeof(std::uint64_t);
}

bool SampleLayout::read_trailer(std::string_view& body, Record& record) const {
  if (body.size() < trailer_.size) return false;
  body.remove_suffix(trailer_.size);
  trailer_.read(body.data() + body.size(), record);
  return true;
}

void SampleLayout::read_details(std::string_view body, Record& record,
                                std::vector<std::uint64_t>& storage) const {
  const auto word_at = [&](std::uint32_t at) {
    return load_bytes<std::uint64_t>(body.data() + at);
  };
  if (sample_.ip != kAbsent) record.ip = word_at(sample_.ip);
  record.period = sample_.period != kAbsent ? word_at(sample_.period) : fixed_period_;
  if (!has_call_chain_) return;
  ByteCursor cursor(body.substr(sample_.size));
  skip_counts(cursor);
  const std::string_view chain = cursor.array(cursor.u64(), kWord);
  storage.resize(chain.size() / kWord);
  if (!chain.empty()) std::memcpy(storage.data(), chain.data(), chain.size());
  if (cursor.ok()) record.call_chain = storage;
}

bool SampleLayout::read_user_state(std::string_view body, UserState& state) const {
  constexpr std::uint64_t kBranchCounters = 1U << 19;  // Linux 6.8.
  if (user_registers_ == 0) return false;
  ByteCursor cursor(skip_counts_and_call_chain(body.substr(sample_.size)));
  if (has_payload_) cursor.bytes(cursor.u32());
  if (branch_type_) {
    const std::uint64_t branches = cursor.u64();
    if ((*branch_type_ & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) cursor.u64();
    cursor.array(branches, kWord * ((*branch_type_ & kBranchCounters) != 0 ? 4 : 3));
  }
  state.mask = user_registers_;
  if (cursor.u64() != PERF_SAMPLE_REGS_ABI_64) return cursor.ok();
  state.registers = cursor.array(std::popcount(user_registers_), kWord);
  state.stack = cursor.bytes(cursor.u64());
  if (!state.stack.empty()) state.stack = state.stack.substr(0, cursor.u64());
  return cursor.ok();
}

void SampleLayout::read_counts(std::string_view body, std::vector<Count>& counts) const {
  counts.clear();
  if (!has_counts_ || (read_format_ & PERF_FORMAT_ID) == 0) return;
  ByteCursor cursor(body.substr(sample_.size));
  // The times come before a group's values, but between a lone value and its id.
  const bool group = (read_format_ & PERF_FORMAT_GROUP) != 0;
  const std::uint64_t first = cursor.u64();
  cursor.array(std::popcount(read_format_ & kTimes), kWord);
  for (std::uint64_t left = group ? first : 1; left > 0 && cursor.ok(); --left) {
    const std::uint64_t value = group ? cursor.u64() : first;
    counts.push_back({cursor.u64(), value});
    if ((read_format_ & kFormatLost) != 0) cursor.u64();
  }
  if (!cursor.ok()) counts.clear();
}

[[gnu::always_inline]] inline void SampleLayout::skip_counts(ByteCursor& cursor) const {
  if (!has_counts_) return;
  const std::uint64_t members = (read_format_ & PERF_FORMAT_GROUP) != 0 ? cursor.u64() : 1;
  cursor.array(std::popcount(read_format_ & kTimes), kWord);
  cursor.array(members, kWord * (1 + std::popcount(read_format_ & (PERF_FORMAT_ID | kFormatLost))));
}

std::string_view SampleLayout::skip_counts_and_call_chain(std::string_view rest) const {
  ByteCursor cursor(rest);
  skip_counts(cursor);
  if (has_call_chain_) cursor.array(cursor.u64(), sizeof(std::uint64_t));
  return cursor.rest();
}

}  // namespace forge_stat::trace
