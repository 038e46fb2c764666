#include "trace/orderer.hpp"

#include <algorithm>
#include <utility>

#include "trace/byte_cursor.hpp"
#include "trace/mapping_records.hpp"

namespace forge_stat::trace {

void Orderer::add_other(const Record& record) {
  if (record.kind == Record::Kind::mapping) return hold(record, record.payload);
  const std::int32_t parent[] = {record.parent_pid, record.parent_tid};
  hold(record, record.kind == Record::Kind::comm
                   ? record.comm
                   : std::string_view(reinterpret_cast<const char*>(parent), sizeof(parent)));
}

void Orderer::finish_round() {
  close_run();
  const std::uint64_t until_ns = std::exchange(safe_until_ns_, newest_ns_);
  if (!may_use_thread_ || blocks_started_ < kBatchBlocks) return deliver(until_ns);
  if (blocks_started_ < next_batch_at_) return;
  next_batch_at_ = blocks_started_ + kBatchBlocks;
  settle();
  batch_ = std::async([this, until_ns] { merge_until(until_ns); });
}

void Orderer::settle() {
  if (batch_.valid()) batch_.get();
  for (Block* block : spent_) release(block);
  held_runs_ -= spent_.size();
  spent_.clear();
  for (const Run& run : closed_runs_) {
    runs_.push_back(run);
    std::push_heap(runs_.begin(), runs_.end(),
                   [](const Run& a, const Run& b) { return b.before(a); });
  }
  closed_runs_.clear();
}

void Orderer::start_run(std::size_t size) {
  close_run();
  if (size <= room_) return;
  if (current_block_ != nullptr) release(std::exchange(current_block_, nullptr));
  room_ = 0;
  ++blocks_started_;
  if (held_bytes() >= max_held_bytes_) settle();
  if (held_bytes() >= max_held_bytes_) {
    overflowed_ = true;
    while (!runs_.empty() && held_bytes() > max_held_bytes_ / 2) deliver(runs_.front().time_ns);
  }
  if (free_blocks_.empty()) {
    blocks_.push_back(std::make_unique_for_overwrite<Block>());
    free_blocks_.push_back(blocks_.back().get());
  }
  current_block_ = free_blocks_.back();
  free_blocks_.pop_back();
  current_block_->references = 1;
  run_start_ = write_at_ = current_block_->bytes;
  room_ = kBlockBytes;
}

void Orderer::close_run() {
  if (run_start_ == write_at_) return;
  ++current_block_->references;
  closed_runs_.push_back({load_bytes<std::uint64_t>(run_start_), next_sequence_++, run_start_,
                          write_at_, current_block_});
  ++held_runs_;
  newest_ns_ = std::max(newest_ns_, run_last_ns_);
  run_start_ = write_at_;
}

void Orderer::release(Block* block) {
  if (--block->references == 0) free_blocks_.push_back(block);
}

std::size_t Orderer::held_bytes() const {
  return (blocks_.size() - free_blocks_.size()) * kBlockBytes + held_runs_ * sizeof(Run);
}

void Orderer::deliver(std::uint64_t until_ns) {
  close_run();
  settle();
  merge_until(until_ns);
  settle();
}

void Orderer::merge_until(std::uint64_t until_ns) {
  Record sample;
  while (!runs_.empty() && runs_.front().time_ns <= until_ns) deliver_first(sample);
}

[[gnu::always_inline]] inline void Orderer::deliver_first(Record& sample) {
  Run& run = runs_.front();
  const Entry& entry = *reinterpret_cast<const Entry*>(run.next);
  __builtin_prefetch(run.next + 16 * kCacheLine);  // Another core may have written it.
  __builtin_prefetch(run.next + 17 * kCacheLine);
  const std::string_view tail(run.next + sizeof(Entry), entry.size);
  if (entry.time_ns < delivered_ns_) ++late_;
  delivered_ns_ = std::max(delivered_ns_, entry.time_ns);
  if (entry.kind == Record::Kind::sample) {
    sample.time_ns = entry.time_ns;
    sample.event = entry.event;
    sample.cpu = entry.cpu;
    sample.pid = entry.pid;
    sample.tid = entry.tid;
    sample.payload = tail;
    sample.in_guest = entry.flag;
    sink_.take(sample);
  } else {
    deliver_other(entry, tail);
  }

  run.next += entry_size(entry.size);
  if (run.next != run.end) {
    run.time_ns = load_bytes<std::uint64_t>(run.next);
  } else {
    spent_.push_back(run.block);
    run = runs_.back();
    runs_.pop_back();
  }
  sift_down_first_run();
}

void Orderer::deliver_other(const Entry& entry, std::string_view tail) {
  Record record{.kind = entry.kind, .cpu = entry.cpu, .pid = entry.pid, .tid = entry.tid};
  record.time_ns = entry.time_ns;
  if (entry.kind == Record::Kind::mapping) {
    record.payload = tail;
    return sink_.take_mapping(MappingRecords::mapping_in(record));
  }
  if (entry.kind == Record::Kind::comm) {
    record.exec = entry.flag;
    record.comm = tail;
  } else {
    record.preempted = entry.flag;
    record.parent_pid = load_bytes<std::int32_t>(tail.data());
    record.parent_tid = load_bytes<std::int32_t>(tail.data() + sizeof(std::int32_t));
  }
  sink_.take(record);
}

// Unlike std::pop_heap, this stops as soon as the run is in place, which is usually at once.
[[gnu::always_inline]] inline void Orderer::sift_down_first_run() {
  const std::size_t count = runs_.size();
  for (std::size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
    if (child + 1 < count && runs_[child + 1].before(runs_[child])) ++child;
    if (!runs_[child].before(runs_[at])) return;
    std::swap(runs_[at], runs_[child]);
  }
}

}  // namespace forge_stat::trace
