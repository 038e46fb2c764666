#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "count/machine.hpp"
#include "count/target.hpp"
#include "events/event.hpp"
#include "forge_stat/error.hpp"
#include "result/table.hpp"

namespace forge_stat::impl {

// Where an event's value comes from.
enum class Source : std::uint8_t {
  kernel,
  tool,
  rusage,  // Context switches, where the kernel would count a false 0.
  none,
};

struct PlannedEvent {
  Event event;  // Its name and encodings are as the fallbacks left them.
  std::size_t typed_group = 0;
  Source source = Source::none;
  std::string reason;          // Why there is no source.
  bool refused = false;        // The kernel event was refused for lack of permission.
  std::size_t pass = 0;        // Under --no-multiplex, the pass that counts it, from 1.
  bool in_other_pass = false;  // That is why this plan has no source for it.
};

// A group as the kernel holds it. The first member that opens leads it.
struct KernelGroup {
  struct Member {
    std::size_t event = 0;
    std::size_t encoding = 0;
  };
  std::vector<Member> members;

  PmuKind kind = PmuKind::software;  // That of its hardware members, if it has any.
  std::string pmu;
  CpuSet cpus;  // For hybrid_core and uncore.
  std::string cgroup;
  bool pinned = false;
  bool exclusive = false;

  [[nodiscard]] bool uses_counters() const {
    return kind != PmuKind::software && kind != PmuKind::other;
  }
};

// One idle descriptor of each software event and tracepoint. Switching such an event on and off
// machine-wide takes the kernel up to 75 ms, so repeats share these, and the last close is left to
// happen in the background.
class WarmEvents {
 public:
  explicit WarmEvents(Kernel& kernel) : kernel_(&kernel) {}
  WarmEvents(WarmEvents&&) noexcept = default;
  WarmEvents& operator=(WarmEvents&&) = delete;
  ~WarmEvents();

  void keep(const perf_event_attr& attr, EventFd fd);
  [[nodiscard]] std::size_t size() const { return held_.size(); }

 private:
  struct Held {
    std::uint32_t type;
    std::uint64_t config;
    EventFd fd;
  };
  Kernel* kernel_;
  std::vector<Held> held_;
};

struct Plan {
  WarmEvents warm;
  std::vector<PlannedEvent> events;  // In the order typed.
  std::vector<KernelGroup> groups;
  Diagnostics diagnostics;
  std::size_t core_types = 1;
  std::size_t spots = 1;        // How many threads or CPUs the target had when this was made.
  std::size_t first_group = 0;  // Users see the groups of all passes numbered in one sequence.

  [[nodiscard]] const Encoding& encoding(const KernelGroup::Member& member) const {
    return events[member.event].event.encodings[member.encoding];
  }

  // The member's attr as it is opened. Only a leader is disabled, pinned or exclusive.
  [[nodiscard]] perf_event_attr attr(const KernelGroup& group, const KernelGroup::Member& member,
                                     bool leads) const;

  // The first kernel group that holds the event.
  [[nodiscard]] std::optional<std::size_t> group_of(std::size_t event) const;

  // A note for each reason that events have no source.
  [[nodiscard]] Diagnostics diagnose_events() const;
};

// Tries the events on the kernel, singly and then together, to learn what will count and how.
// Throws Error for a bad filter, and when lack of permission leaves nothing to count.
Plan make_plan(const Machine& machine, std::vector<EventGroup> typed, const Target& target,
               std::size_t core_types);

// The last step of make_plan: fills `groups` from the probed events, and notes each split.
void form_kernel_groups(Kernel& kernel, const Target& target, Plan& plan);

// At most how many descriptors it takes to count the plan's events on `spots` threads or CPUs.
// The events need not have been probed or grouped yet.
std::size_t descriptors_needed(const Plan& plan, const Target& target, std::size_t spots);

// The error for running out of descriptors when `wanted` more than the usual few are needed.
Error too_few_descriptors(int error, std::size_t wanted);

}  // namespace forge_stat::impl
