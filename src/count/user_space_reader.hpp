#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "count/counter_set.hpp"
#include "kernel/user_read.hpp"

namespace forge_stat::count {

// Starts and stops the calling thread's hardware counters without a system call. They stay enabled
// and are read in user space (rdpmc) at each start and stop, and the differences are summed.
class UserSpaceReader {
 public:
  // Null unless every counter is a core PMU's, and the kernel lets us read them.
  static std::unique_ptr<UserSpaceReader> try_on(CounterSet& counters, const Plan& plan);

  explicit UserSpaceReader(const CounterSet& counters);
  ~UserSpaceReader();

  void start() noexcept;
  void stop() noexcept;
  void read(std::span<std::uint64_t> reading, bool running) noexcept;

 private:
  struct Group {
    const OpenGroup* open;
    std::size_t first_value;
    std::vector<kernel::EventPage*> pages;  // The leader's first.
  };

  bool map_pages();
  [[nodiscard]] bool on_own_thread() const noexcept;
  void sample(std::uint64_t* reading) const noexcept;
  void add_deltas(std::uint64_t* sums) const noexcept;

  const CounterSet& counters_;
  std::vector<kernel::EventMapping> mappings_;
  std::vector<Group> groups_;
  // The thread that owns the counters. It is kept in a page that fork zeroes, because a child does
  // not inherit the mappings.
  const void** owner_ = nullptr;

  std::vector<std::uint64_t> at_start_;
  std::vector<std::uint64_t> latest_;
  std::vector<std::uint64_t> accumulated_;
};

// Makes the plan's events ask for user-space reads, where the PMU needs to be asked.
void request_user_reads(Plan& plan, const Roots& roots);

}  // namespace forge_stat::count
