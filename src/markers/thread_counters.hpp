#pragma once

#include <sys/syscall.h>

#include <vector>

#include "kernel/raw_syscall.hpp"
#include "kernel/usage.hpp"
#include "markers/shared_memory.hpp"

namespace forge_stat::markers {

// The events that forge-stat asked for, open on the calling thread. They never stop: a region's
// count is the difference between two readings.
class ThreadCounters {
 public:
  // A group that fails, now or later, gets its errno in `errors` and is not read again.
  ThreadCounters(const SharedMemory& shared, int* errors);
  ThreadCounters(const ThreadCounters&) = delete;
  ThreadCounters& operator=(const ThreadCounters&) = delete;
  ~ThreadCounters();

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

 private:
  struct Group {
    long leader = -1;
    std::size_t into = 0;
    long bytes = 0;
    int* error = nullptr;
  };
  struct Descriptor {
    int fd = -1;
    std::uint64_t id = 0;
  };

  int open(const EventToOpen& event, const char* filter, int leader);
  static void read_usage(Word* reading) noexcept;
  static void give_up(Group& group, long result) noexcept;

  // The system call is made in line, because each return after it is mispredicted.
  [[gnu::always_inline]] static void read(Group& group, Word* reading) noexcept {
    if (group.leader < 0) return;
    const long got = kernel::raw_syscall(SYS_read, group.leader, reading + group.into, group.bytes);
    if (got != group.bytes) [[unlikely]]
      give_up(group, got);
  }

  const bool wants_time_;
  const bool wants_usage_;
  std::vector<Group> groups_;
  std::vector<Descriptor> descriptors_;
};

}  // namespace forge_stat::markers
