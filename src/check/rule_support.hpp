#pragma once

// Helpers for writing rules.

#include <span>
#include <string>
#include <vector>

#include "check/rules.hpp"

namespace forge_stat::check {

std::span<const Rule> opening_rules();
std::span<const Rule> counting_rules();
std::span<const Rule> child_rules();
std::span<const Rule> hardware_rules();

// Thrown to end a rule early, when a step of its set-up fails.
struct RuleAborted {
  RuleVerdict verdict;
};
[[noreturn]] void skip(std::string reason);

RuleVerdict require(bool held, std::string expected, std::string seen);
// For behaviour that varies among sound kernels.
RuleVerdict observe(bool usual, std::string expected, std::string seen);
// `result` is a Kernel call's: -errno, or anything else for success.
RuleVerdict require_errno(int expected, ssize_t result);
std::string result_text(ssize_t result);

// Rules count page faults, in batches, because every kernel lets every user count them. The code
// around a batch causes a few more, above all after a fork.
inline constexpr unsigned kBatch = 400;
inline constexpr unsigned kStrayFaults = 100;
inline bool is_batches(std::uint64_t count, std::uint64_t batches) {
  return count >= batches * kBatch && count <= batches * (kBatch + kStrayFaults);
}

inline perf_event_attr faults() {
  return kernel::user_mode_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
}
inline perf_event_attr task_clock() {
  return kernel::user_mode_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

inline perf_event_attr disabled(perf_event_attr attr) {
  attr.disabled = 1;
  return attr;
}

inline perf_event_attr inherited(perf_event_attr attr) {
  attr.inherit = 1;
  return attr;
}

inline perf_event_attr pinned(perf_event_attr attr) {
  attr.pinned = 1;
  return attr;
}

inline perf_event_attr at_exec(perf_event_attr attr) {
  attr.enable_on_exec = 1;
  return disabled(attr);
}

inline perf_event_attr with_kernel(perf_event_attr attr) {
  attr.exclude_kernel = 0;
  attr.exclude_hv = 0;
  return attr;
}

inline perf_event_attr read_as_group(perf_event_attr attr) {
  attr.read_format |= PERF_FORMAT_GROUP;
  return attr;
}

struct Reading {
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
  std::vector<std::uint64_t> counts;

  [[nodiscard]] std::uint64_t count() const { return counts.front(); }
  [[nodiscard]] std::string to_string() const;
};

// Owns the events of one rule. Except for the try_ methods, a call that fails ends the rule.
class Events {
 public:
  explicit Events(kernel::Kernel& kernel) : kernel_(kernel) {}
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events();

  int try_open(const perf_event_attr& attr, int group_fd = -1,
               const kernel::Location& location = {});
  int open(const perf_event_attr& attr, int group_fd = -1, const kernel::Location& location = {});
  void close(int fd);
  void control(int fd, kernel::Control request);

  ssize_t try_read(int fd);
  Reading read(int fd);
  Reading read_group(int fd);

 private:
  std::vector<std::uint64_t> read_words(int fd);

  kernel::Kernel& kernel_;
  std::vector<int> fds_;
};

// The size of the largest group of one `leader` and copies of `member` that counts on this CPU now.
// Found by trying, since a watchdog or a hypervisor may hold counters that opening knows nothing
// of.
std::size_t largest_group(kernel::Kernel& kernel, Harness& harness, const perf_event_attr& leader,
                          const perf_event_attr& member);

// Keeps the calling thread, and children started later, on one CPU until the rule ends.
void move_to(kernel::Kernel& kernel, int cpu);

}  // namespace forge_stat::check
