#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "count/counter_set.hpp"
#include "kernel/user_read.hpp"

namespace forge_stat::impl {

// Gives the calling thread's hardware counters a start and a stop that need no system call. The
// counters are left running, and are read in user space at each edge; the differences add up to
// what enabling and disabling them would have given.
class FreeRunning {
 public:
  // Null unless every counter is a core PMU's, and the kernel lets us read them.
  static std::unique_ptr<FreeRunning> try_on(CounterSet& counters, const Plan& plan);

  explicit FreeRunning(const CounterSet& counters);
  FreeRunning(const FreeRunning&) = delete;
  FreeRunning& operator=(const FreeRunning&) = delete;
  ~FreeRunning();

  void start() noexcept;
  void stop() noexcept;
  void read(std::span<std::uint64_t> reading, bool running) noexcept;

 private:
  struct Group {
    const OpenGroup* open;
    std::size_t first_value;
    std::vector<EventPage*> pages;  // The leader's first.
  };

  bool map_pages();
  [[nodiscard]] bool on_own_thread() const noexcept;
  void sample(std::uint64_t* reading) const noexcept;
  void add_gains(std::uint64_t* sums) const noexcept;

  const CounterSet& counters_;
  std::vector<EventMapping> mappings_;
  std::vector<Group> groups_;
  // The thread whose counters these are, in a page that fork wipes: the mappings are not inherited.
  const void** owner_ = nullptr;

  std::vector<std::uint64_t> at_start_;
  std::vector<std::uint64_t> latest_;
  std::vector<std::uint64_t> banked_;
};

// Makes the plan's events ask for user-space reads, where the PMU needs to be asked.
void request_user_reads(Plan& plan, const Roots& roots);

}  // namespace forge_stat::impl
