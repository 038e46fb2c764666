#pragma once

#include <sys/syscall.h>

#include <span>

#include "kernel/raw_syscall.hpp"
#include "kernel/usage.hpp"
#include "markers/shared_memory.hpp"

namespace forge_stat::markers {

// The events that forge-stat asked for, open on the calling thread. They never stop: a region's
// count is the difference between two readings.
class ThreadCounters {
 public:
  // A group that fails, now or later, gets its errno in `errors` and is not read again.
  // It allocates nothing, so that a forked child may make one at once.
  ThreadCounters(const SharedMemory& shared, int* errors, void* storage) noexcept;
  static std::size_t storage_bytes(const Request& request);
  ThreadCounters(const ThreadCounters&) = delete;
  ThreadCounters& operator=(const ThreadCounters&) = delete;
  ~ThreadCounters();

  // Call it once, before check(). It writes to both readings.
  void learn_clock(Word* first, Word* second) noexcept;

  // The two run in opposite orders, so that the last group sees none of the other reads.
  [[gnu::always_inline]] void read_at_begin(Word* reading) noexcept {
    if (wants_usage_) read_usage(reading);
    if (wants_time_) reading[reading_word::kTime] = monotonic_ns();
    for (Group& group : groups_) read(group, reading);
  }

  [[gnu::always_inline]] void read_at_end(Word* reading) noexcept {
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) read(*group, reading);
    if (wants_time_) reading[reading_word::kTime] = monotonic_ns();
    if (wants_usage_) read_usage(reading);
  }

  // Gives up on each group whose two readings cannot be those of a counter that is on.
  void check(const Word* before, const Word* after) noexcept {
    for (Group& group : groups_) {
      const Word enabled = after[group.into + kEnabled] - before[group.into + kEnabled];
      const Word running = after[group.into + kRunning] - before[group.into + kRunning];
      if (enabled < group.least_time || (enabled | running) >= kAbsurdTime) [[unlikely]]
        distrust(group, enabled);
    }
  }

 private:
  // Places in what read() gives.
  static constexpr std::size_t kEnabled = 1;
  static constexpr std::size_t kRunning = 2;
  static constexpr Word kAbsurdTime = Word{1} << 56;

  struct Group {
    long leader = -1;
    std::size_t into = 0;
    long bytes = 0;
    int* error = nullptr;
    Word least_time = 0;  // Between two readings. It is 0 where the kernel's clock is coarse.
  };
  struct Descriptor {
    int fd = -1;
    std::uint64_t id = 0;
    int* error = nullptr;  // Its group's.
  };

  int open(const EventToOpen& event, const char* filter, int leader);
  static void read_usage(Word* reading) noexcept;
  static void give_up(Group& group, long result) noexcept;
  static void distrust(Group& group, Word enabled) noexcept;

  // The system call is made in line, because each return after it is mispredicted.
  [[gnu::always_inline]] static void read(Group& group, Word* reading) noexcept {
    if (group.leader < 0) return;
    const long got = kernel::raw_syscall(SYS_read, group.leader, reading + group.into, group.bytes);
    if (got != group.bytes) [[unlikely]]
      give_up(group, got);
  }

  const bool wants_time_;
  const bool wants_usage_;
  std::span<Group> groups_;
  std::span<Descriptor> descriptors_;
};

}  // namespace forge_stat::markers
