#pragma once

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "count/plan.hpp"

namespace forge_stat::impl {

// The record that one kernel group leaves in a reading: how the read went, then what the kernel
// wrote. With or without PERF_FORMAT_GROUP the two times are at the same places.
namespace record {
inline constexpr std::size_t kReadResult = 0;  // Bytes read, or -errno.
inline constexpr std::size_t kLoneValue = 1;
inline constexpr std::size_t kEnabled = 2;
inline constexpr std::size_t kRunning = 3;
inline constexpr std::size_t kGroupValues = 4;
}  // namespace record

// One descriptor's share in an event's count.
struct Part {
  static constexpr std::size_t kNoWitness = SIZE_MAX;

  std::size_t spot = 0;
  std::size_t encoding = 0;
  std::size_t group = 0;   // In the plan.
  std::size_t record = 0;  // These three are offsets into a reading.
  std::size_t value = 0;
  std::size_t witness = kNoWitness;  // The record that shows how long a pinned group should run.
};

// A kernel group on one thread or CPU.
struct OpenGroup {
  std::vector<EventFd> fds;  // The leader first.
  std::size_t record = 0;
  std::size_t words = 0;  // What a read of it gives.
  bool starts_on_exec = false;

  OpenGroup() = default;
  OpenGroup(OpenGroup&&) noexcept = default;
  OpenGroup& operator=(OpenGroup&&) = delete;
  ~OpenGroup();

  [[nodiscard]] int leader() const { return fds.front().get(); }
};

// The descriptors of a plan, open on every spot of a target.
struct CounterSet {
  Kernel* kernel = nullptr;
  std::vector<Spot> spots;
  std::vector<OpenGroup> groups;
  std::vector<std::vector<Part>> parts;  // For each event, ordered by spot.
  std::vector<std::string> failures;     // For each event, why it did not open everywhere.
  Diagnostics diagnostics;

  // The first enable() leaves out the groups that the kernel will start at exec.
  void enable() noexcept;
  void disable() noexcept;

  [[nodiscard]] std::size_t reading_size() const {
    return groups.empty() ? 0 : groups.back().record + 1 + groups.back().words;
  }

  void read(std::span<std::uint64_t> reading) const noexcept {
    for (const OpenGroup& group : groups) read(group, reading);
  }

  void read(const OpenGroup& group, std::span<std::uint64_t> reading) const noexcept {
    const auto words = reading.subspan(group.record + 1, group.words);
    const ssize_t got = kernel->read(group.leader(), words);
    reading[group.record + record::kReadResult] =
        got == -ECHILD ? read_when_settled(*kernel, group, words) : got;
  }

  // A group read fails while a child that inherited the group is half-way through fork or exit.
  static ssize_t read_when_settled(Kernel& kernel, const OpenGroup& group,
                                   std::span<std::uint64_t> words) noexcept;
};

// With `on_exec`, the kernel starts the counters of tasks when they exec. Throws Error when the
// target cannot be counted at all.
CounterSet open_counters(const Machine& machine, const Plan& plan, const Target& target,
                         bool on_exec);

}  // namespace forge_stat::impl
