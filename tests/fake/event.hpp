#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fake/machine.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::fake {

struct Totals {
  std::uint64_t count = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;

  Totals& operator+=(const Totals& other) {
    count += other.count;
    enabled_ns += other.enabled_ns;
    running_ns += other.running_ns;
    return *this;
  }
};

// One call of open(), as it was made.
struct OpenCall {
  perf_event_attr attr{};
  kernel::Location location;
  int group_fd = -1;
  int result = 0;  // The descriptor, or -errno.
};

// An open event, or the copy of one that a child inherited.
struct Event {
  int fd = -1;  // -1 in a copy.
  perf_event_attr attr{};
  kernel::Location location;
  std::string filter;

  pid_t task = -1;  // -1 for an event on a CPU or a cgroup.
  int cpu = -1;
  std::string cgroup;
  const Pmu* pmu = nullptr;  // Null for software events, tracepoints and breakpoints.

  Event* leader = this;
  std::vector<Event*> group{this};  // In a leader, itself and then its members.
  Event* original = nullptr;
  std::vector<Event*> copies;

  bool enabled = false;
  bool awaits_exec = false;
  bool failed = false;     // Pinned, and did not fit.
  bool stalled = false;    // Joined a running group of another PMU, which did not notice.
  bool detached = false;   // Its task exited, or ran a setuid program.
  std::uint64_t turn = 0;  // The lowest goes first when counters are short.

  Totals own;
  Totals exited_children;

  [[nodiscard]] bool leads() const { return leader == this; }
  [[nodiscard]] bool is_software(std::uint64_t config) const {
    return attr.type == PERF_TYPE_SOFTWARE && attr.config == config;
  }
  [[nodiscard]] bool is_slots() const { return has_topdown_code() && attr.config == kSlots; }
  [[nodiscard]] bool is_fraction() const {
    return has_topdown_code() && (attr.config & 0xf8ff) == kRetiring;
  }
  [[nodiscard]] bool has_topdown_code() const {
    return pmu != nullptr && pmu->has_slots && attr.type == pmu->type;
  }
  [[nodiscard]] bool needs_counter() const { return pmu != nullptr && pmu->kind != Pmu::Kind::msr; }

  // The config without the PMU type that generic events may carry in their upper half.
  [[nodiscard]] std::uint64_t plain_config() const;
  // The PMU whose counters this leader's group needs, or null.
  [[nodiscard]] const Pmu* group_pmu() const;
  // Its own totals and those of all its copies, living or not.
  [[nodiscard]] Totals totals() const;
  // The length in bytes of a reading, were the group to have `group_size` events.
  [[nodiscard]] std::size_t read_size(std::size_t group_size) const;
};

// The free counters of one PMU on one CPU.
struct Counters {
  int general = 0;
  bool cycle = false;
  bool slots = true;

  // Takes a counter for the event if it needs one. False if there is none left.
  bool take(const Event& event);
};

}  // namespace forge_stat::fake
