#pragma once

#include <cerrno>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "count/plan.hpp"

namespace forge_stat::count {

// A reading is an array of words with one record for each open group: the result of read(), then
// what the kernel wrote. These are offsets in a record. kLoneValue is for a group of one event.
namespace record_layout {
inline constexpr std::size_t kReadResult = 0;  // Bytes read, or -errno.
inline constexpr std::size_t kLoneValue = 1;
inline constexpr std::size_t kEnabled = 2;
inline constexpr std::size_t kRunning = 3;
inline constexpr std::size_t kGroupValues = 4;
}  // namespace record_layout

// An event on one thread or CPU and one PMU, which is one descriptor. Its count sums these.
struct EventInstance {
  static constexpr std::size_t kNoReference = SIZE_MAX;

  std::size_t location = 0;  // Index into CounterSet::locations.
  std::size_t encoding = 0;  // Index into the event's encodings.
  std::size_t group = 0;     // Index into Plan::groups.
  std::size_t record = 0;    // Where its group's record starts in a reading.
  std::size_t value = 0;     // Where its own value is in a reading.
  // For a pinned or exclusive group, the record of its reference clock: a dummy event that is
  // always scheduled, and so shows how long the group should have run.
  std::size_t reference = kNoReference;
};

inline std::size_t position_in_group(const EventInstance& instance) {
  const std::size_t word = instance.value - instance.record;
  return word == record_layout::kLoneValue ? 0 : word - record_layout::kGroupValues;
}

// A kernel group on one thread or CPU.
struct OpenGroup {
  std::vector<kernel::EventFd> fds;  // The leader first.
  std::size_t record = 0;            // Where its record starts in a reading.
  std::size_t words = 0;             // How many words read() gives.
  int cpu = -1;
  bool starts_on_exec = false;
  int control_error = 0;  // From an enable or disable that failed, as -errno.

  OpenGroup() = default;
  OpenGroup(OpenGroup&&) noexcept = default;
  ~OpenGroup();

  [[nodiscard]] int leader() const { return fds.front().get(); }
};

// The descriptors of a plan, open on every thread or CPU of a target.
struct CounterSet {
  kernel::Kernel* kernel = nullptr;
  std::vector<kernel::Location> locations;
  std::vector<OpenGroup> groups;
  std::vector<std::vector<EventInstance>> instances;  // For each event, ordered by location.
  std::vector<std::string> failures;  // For each event, why it did not open everywhere.
  Diagnostics diagnostics;
  bool any_control_failed = false;

  // Only under Target::per_task, where the command has each group once for each of these CPUs.
  CpuSet task_cpus;
  std::vector<EventInstance> task_clock;  // One on each CPU, which runs whenever a task does there.
  // Some events are also counted for the first task alone. This has the record of that count, by
  // the `value` of the event's first instance.
  std::map<std::size_t, std::size_t> first_task_records;
  std::vector<kernel::EventFd> guards;

  [[nodiscard]] const OpenGroup& group_of(const EventInstance& instance) const {
    return *std::ranges::lower_bound(groups, instance.record, {}, &OpenGroup::record);
  }

  // The first enable() leaves out the groups that the kernel will start at exec.
  void enable() noexcept;
  void disable() noexcept;
  void control(OpenGroup& group, kernel::Control request) noexcept;

  [[nodiscard]] std::size_t reading_size() const {
    return groups.empty() ? 0 : groups.back().record + 1 + groups.back().words;
  }

  void read(std::span<std::uint64_t> reading) const noexcept {
    for (const OpenGroup& group : groups) read(group, reading);
  }

  void read(const OpenGroup& group, std::span<std::uint64_t> reading) const noexcept {
    const auto words = reading.subspan(group.record + 1, group.words);
    const ssize_t got =
        group.control_error != 0 ? group.control_error : kernel->read(group.leader(), words);
    const ssize_t result = got == -ECHILD ? retry_read(*kernel, group, words) : got;
    // A CPU that goes offline dissolves its groups, and the leader then reads only itself.
    const bool dissolved = result > 0 && group.fds.size() > 1 && words[0] != group.fds.size();
    reading[group.record + record_layout::kReadResult] = dissolved ? -ENODEV : result;
  }

  // A group read fails while a child that inherited the group is half-way through fork or exit.
  static ssize_t retry_read(kernel::Kernel& kernel, const OpenGroup& group,
                            std::span<std::uint64_t> words) noexcept;
};

// The records of such an event end with their time, by the monotonic clock.
perf_event_attr with_timed_records(perf_event_attr attr);

// Under Target::by_samples, each hit of such an event is sampled, to learn whose it is.
bool has_hits_to_sample(const perf_event_attr& attr);

// With `on_exec`, the kernel starts the counters of tasks when they exec. Throws Error when the
// target cannot be counted at all.
CounterSet open_counters(const kernel::Machine& machine, const Plan& plan,
                         const attach::Target& target, bool on_exec);

}  // namespace forge_stat::count
