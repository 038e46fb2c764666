#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <future>
#include <memory>
#include <vector>

#include "trace/record.hpp"

namespace forge_stat::trace {

// What two threads write is kept this far apart.
inline constexpr std::size_t kCacheLine = 64;

// Holds records back and delivers them in time order, with ties in order of arrival. Each CPU's
// records arrive in long runs that are already in order, so it merges runs instead of sorting.
class Orderer {
 public:
  static constexpr std::size_t kMaxHeldBytes = std::size_t{256} << 20;

  // Past `max_held_bytes` it delivers the older half early.
  explicit Orderer(Sink& sink, std::size_t max_held_bytes = kMaxHeldBytes)
      : sink_(sink), max_held_bytes_(max_held_bytes) {}

  // These copy the record, whose payload or comm must be under 64 KiB.
  void add_sample(const Record& record) { hold(record, record.payload); }
  void add_other(const Record& record);

  // After the first few megabytes, finish_round() then leaves the delivery to another thread.
  void allow_second_thread() { may_use_thread_ = true; }
  // Waits for that thread, and throws what the sink threw on it.
  void settle();

  void finish_round();  // See RecordStream::finish_round().
  void deliver(std::uint64_t until_ns);
  void flush() { deliver(UINT64_MAX); }

  [[nodiscard]] std::uint64_t last_time() const { return run_last_ns_; }  // Of the last one added.

  // How many records came after a later one had been delivered.
  [[nodiscard]] std::uint64_t late() const { return late_; }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
  static constexpr std::size_t kBatchBlocks = 32;  // Enough to be worth the start of a thread.

  // A stored record. It is followed by `size` bytes: the payload, the comm or the parent's ids.
  struct Entry {
    std::uint64_t time_ns;
    const EventType* event;
    std::int32_t cpu;
    std::int32_t pid;
    std::int32_t tid;
    std::uint16_t size;
    Record::Kind kind;
    bool flag;  // `exec`, `preempted` or `in_guest`.
  };

  struct Block {
    std::size_t references = 0;  // Its runs, and one more while it is being filled.
    alignas(Entry) char bytes[kBlockBytes];
  };

  // Consecutive entries of one block that are in time order.
  struct Run {
    std::uint64_t time_ns;  // Of the entry at `next`.
    std::uint64_t sequence;
    const char* next;
    const char* end;
    Block* block;

    [[nodiscard]] bool before(const Run& other) const {
      return time_ns < other.time_ns || (time_ns == other.time_ns && sequence < other.sequence);
    }
  };

  static std::size_t entry_size(std::size_t tail) { return sizeof(Entry) + ((tail + 7) & ~7UL); }

  [[gnu::always_inline]] void hold(const Record& record, std::string_view tail) {
    const std::size_t size = entry_size(tail.size());
    if (record.time_ns < run_last_ns_ || size > room_) start_run(size);
    run_last_ns_ = record.time_ns;
    new (write_at_) Entry{record.time_ns, record.event,
                          record.cpu,     record.pid,
                          record.tid,     static_cast<std::uint16_t>(tail.size()),
                          record.kind,    record.exec || record.preempted || record.in_guest};
    if (!tail.empty()) std::memcpy(write_at_ + sizeof(Entry), tail.data(), tail.size());
    write_at_ += size;
    room_ -= size;
  }

  void start_run(std::size_t size);
  void close_run();
  void release(Block* block);
  [[nodiscard]] std::size_t held_bytes() const;
  void merge_until(std::uint64_t until_ns);
  void deliver_first(Record& sample);
  void deliver_other(const Entry& entry, std::string_view tail);
  void sift_down_first_run();

  Sink& sink_;
  std::size_t max_held_bytes_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> free_blocks_;
  std::vector<Run> closed_runs_;  // Since the last settle().
  std::size_t held_runs_ = 0;

  Block* current_block_ = nullptr;
  char* run_start_ = nullptr;
  char* write_at_ = nullptr;
  std::size_t room_ = 0;
  std::uint64_t run_last_ns_ = 0;
  std::uint64_t next_sequence_ = 0;

  std::uint64_t newest_ns_ = 0;
  std::uint64_t safe_until_ns_ = 0;  // `newest_ns_` as it was when the last round finished.
  bool overflowed_ = false;
  bool may_use_thread_ = false;
  std::size_t blocks_started_ = 0;
  std::size_t next_batch_at_ = kBatchBlocks;  // In blocks started.

  // These belong to the other thread while there is a batch.
  alignas(kCacheLine) std::vector<Run> runs_;  // A heap, earliest first.
  std::vector<Block*> spent_;                  // The block of each run that has been delivered.
  std::uint64_t delivered_ns_ = 0;
  std::uint64_t late_ = 0;

  std::future<void> batch_;  // Last, because destroying it waits for the thread.
};

}  // namespace forge_stat::trace
