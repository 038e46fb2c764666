#pragma once

// What the rules are written with.

#include <span>
#include <string>
#include <vector>

#include "check/rules.hpp"

namespace forge_stat::impl::check {

std::span<const Rule> opening_rules();
std::span<const Rule> counting_rules();
std::span<const Rule> child_rules();
std::span<const Rule> hardware_rules();

// Ends a trial before it comes to its point.
struct Abandoned {
  Verdict verdict;
};
[[noreturn]] void skip(std::string reason);

Verdict require(bool held, std::string expected, std::string seen);
// For behaviour that varies among sound kernels.
Verdict observe(bool usual, std::string expected, std::string seen);
// `result` is a Kernel call's: -errno, or anything else for success.
Verdict require_errno(int expected, ssize_t result);
std::string result_text(ssize_t result);

// Page faults are the yardstick, since every kernel counts them for every user. The code around a
// batch takes a few of its own, above all after a fork.
inline constexpr unsigned kBatch = 400;
inline constexpr unsigned kStrayFaults = 100;
inline bool is_batches(std::uint64_t count, std::uint64_t batches) {
  return count >= batches * kBatch && count <= batches * (kBatch + kStrayFaults);
}

// These count user mode alone, which needs no privilege, and are read with both times.
perf_event_attr user_event(std::uint32_t type, std::uint64_t config);
perf_event_attr faults();
perf_event_attr task_clock();

perf_event_attr disabled(perf_event_attr attr);
perf_event_attr inherited(perf_event_attr attr);
perf_event_attr pinned(perf_event_attr attr);
perf_event_attr at_exec(perf_event_attr attr);
perf_event_attr with_kernel(perf_event_attr attr);
perf_event_attr read_as_group(perf_event_attr attr);

struct Reading {
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
  std::vector<std::uint64_t> counts;

  [[nodiscard]] std::uint64_t count() const { return counts.front(); }
  [[nodiscard]] std::string to_string() const;
};

// The events of one trial. Steps that only prepare the trial abandon it if they fail.
class Events {
 public:
  explicit Events(Kernel& kernel) : kernel_(kernel) {}
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events();

  int try_open(const perf_event_attr& attr, int group_fd = -1, const Site& site = {});
  int open(const perf_event_attr& attr, int group_fd = -1, const Site& site = {});
  void close(int fd);
  void control(int fd, Control request);

  ssize_t try_read(int fd);
  Reading read(int fd);
  Reading read_group(int fd);

 private:
  std::vector<std::uint64_t> read_words(int fd);

  Kernel& kernel_;
  std::vector<int> fds_;
};

// The size of the largest group of one `leader` and copies of `member` that counts on this CPU now.
// Found by trial, since a watchdog or a hypervisor may hold counters that opening knows nothing of.
std::size_t largest_group(Kernel& kernel, Stage& stage, const perf_event_attr& leader,
                          const perf_event_attr& member);

// Keeps the calling thread, and children started later, on one CPU until the trial ends.
void move_to(Kernel& kernel, int cpu);

}  // namespace forge_stat::impl::check
