#include "trace/orderer.hpp"

#include <algorithm>
#include <utility>

#include "trace/byte_cursor.hpp"

namespace forge_stat::impl {

void Orderer::add_other(const Record& record) {
  const std::int32_t parent[] = {record.parent_pid, record.parent_tid};
  hold(record, record.kind == Record::Kind::comm
                   ? record.comm
                   : std::string_view(reinterpret_cast<const char*>(parent), sizeof(parent)));
}

void Orderer::finish_round() {
  deliver(settled_ns_);
  settled_ns_ = newest_ns_;
}

void Orderer::start_run(std::size_t size) {
  close_run();
  if (size <= room_) return;
  if (filling_ != nullptr) release(std::exchange(filling_, nullptr));
  room_ = 0;
  if (held_bytes() >= max_held_bytes_) {
    overflowed_ = true;
    Record sample;
    while (!runs_.empty() && held_bytes() > max_held_bytes_ / 2) deliver_first(sample);
  }
  if (spare_.empty()) {
    blocks_.push_back(std::make_unique_for_overwrite<Block>());
    spare_.push_back(blocks_.back().get());
  }
  filling_ = spare_.back();
  spare_.pop_back();
  filling_->users = 1;
  run_start_ = free_ = filling_->bytes;
  room_ = kBlockBytes;
}

void Orderer::close_run() {
  if (run_start_ == free_) return;
  ++filling_->users;
  runs_.push_back({load_bytes<std::uint64_t>(run_start_), serial_++, run_start_, free_, filling_});
  std::push_heap(runs_.begin(), runs_.end(),
                 [](const Run& a, const Run& b) { return b.before(a); });
  newest_ns_ = std::max(newest_ns_, run_last_ns_);
  run_start_ = free_;
}

void Orderer::release(Block* block) {
  if (--block->users == 0) spare_.push_back(block);
}

std::size_t Orderer::held_bytes() const {
  return (blocks_.size() - spare_.size()) * kBlockBytes + runs_.size() * sizeof(Run);
}

void Orderer::deliver(std::uint64_t until_ns) {
  close_run();
  Record sample;
  while (!runs_.empty() && runs_.front().time_ns <= until_ns) deliver_first(sample);
}

[[gnu::always_inline]] inline void Orderer::deliver_first(Record& sample) {
  Run& run = runs_.front();
  const Held& held = *reinterpret_cast<const Held*>(run.next);
  const std::string_view tail(run.next + sizeof(Held), held.size);
  if (held.time_ns < delivered_ns_) ++late_;
  delivered_ns_ = std::max(delivered_ns_, held.time_ns);
  if (held.kind == Record::Kind::sample) {
    sample.time_ns = held.time_ns;
    sample.event = held.event;
    sample.cpu = held.cpu;
    sample.pid = held.pid;
    sample.tid = held.tid;
    sample.payload = tail;
    sink_.take(sample);
  } else {
    deliver_other(held, tail);
  }

  run.next += held_size(held.size);
  if (run.next != run.end) {
    run.time_ns = load_bytes<std::uint64_t>(run.next);
  } else {
    release(run.block);
    run = runs_.back();
    runs_.pop_back();
  }
  sink_first_run();
}

void Orderer::deliver_other(const Held& held, std::string_view tail) {
  Record record{.kind = held.kind, .cpu = held.cpu, .pid = held.pid, .tid = held.tid};
  record.time_ns = held.time_ns;
  if (held.kind == Record::Kind::comm) {
    record.exec = held.flag;
    record.comm = tail;
  } else {
    record.preempted = held.flag;
    record.parent_pid = load_bytes<std::int32_t>(tail.data());
    record.parent_tid = load_bytes<std::int32_t>(tail.data() + sizeof(std::int32_t));
  }
  sink_.take(record);
}

// Unlike std::pop_heap, this stops as soon as the run is in place, which is mostly at once.
[[gnu::always_inline]] inline void Orderer::sink_first_run() {
  const std::size_t count = runs_.size();
  for (std::size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
    if (child + 1 < count && runs_[child + 1].before(runs_[child])) ++child;
    if (!runs_[child].before(runs_[at])) return;
    std::swap(runs_[at], runs_[child]);
  }
}

}  // namespace forge_stat::impl
