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
std::span<const Rule> vendor_rules();

// Thrown to end a rule early, when a step of its set-up fails.
struct RuleAborted {
  RuleVerdict verdict;
};
[[noreturn]] void skip(std::string reason);

// For behaviour that every sound kernel has.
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

inline perf_event_attr software(std::uint64_t config) {
  return kernel::user_mode_attr(PERF_TYPE_SOFTWARE, config);
}
inline perf_event_attr faults() { return software(PERF_COUNT_SW_PAGE_FAULTS); }
inline perf_event_attr task_clock() { return software(PERF_COUNT_SW_TASK_CLOCK); }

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

// What a rule runs in. It owns the events that the rule opens. Except for the try_ methods, a call
// that fails ends the rule.
class RuleContext {
 public:
  RuleContext(kernel::Kernel& its_kernel, Harness& its_harness)
      : kernel(its_kernel), harness(its_harness) {}
  RuleContext(const RuleContext&) = delete;
  ~RuleContext();

  int try_open(const perf_event_attr& attr, int group_fd = -1, kernel::Location location = {});
  int open(const perf_event_attr& attr, int group_fd = -1, kernel::Location location = {});
  void close(int fd);
  void control(int fd, kernel::Control request);
  void enable(int fd) { control(fd, kernel::Control::enable); }
  void disable(int fd) { control(fd, kernel::Control::disable); }

  ssize_t try_read(int fd);
  Reading read(int fd);
  Reading read_group(int fd, bool may_be_padded = false);

  // Keeps the calling thread, and children started later, on one CPU until the rule ends.
  void move_to(int cpu);

  kernel::Kernel& kernel;
  Harness& harness;

 private:
  std::vector<std::uint64_t> read_words(int fd);

  std::vector<int> fds_;
};

// The size of the largest group of one `leader` and copies of `member` that counts on this CPU now.
// Found by counting, since a group may open although a watchdog or a hypervisor holds its counters.
std::size_t largest_group(const RuleContext& context, const perf_event_attr& leader,
                          const perf_event_attr& member);

}  // namespace forge_stat::check
