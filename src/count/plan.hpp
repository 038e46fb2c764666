#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "attach/probe.hpp"

namespace forge_stat::count {

// A group as the kernel holds it. The first member that opens leads it.
struct KernelGroup {
  struct Member {
    std::size_t event = 0;     // Index into Plan::events.
    std::size_t encoding = 0;  // Index into that event's encodings.
    bool hidden_slots =
        false;             // Not the event itself, but the leader that it needs. It has no row.
    bool repeats = false;  // An earlier member is the same top-down event, and counts for both.
  };
  std::vector<Member> members;

  events::PmuKind kind = events::PmuKind::software;  // The most restrictive among its members.
  std::string pmu;
  CpuSet cpus;  // For hybrid_core and uncore.
  std::string cgroup;
  bool pinned = false;
  bool exclusive = false;
  // For a task on a hybrid CPU, whose times cannot tell that from being on another type of core.
  bool takes_turns = false;

  [[nodiscard]] bool uses_counters() const { return kind > events::PmuKind::other; }
  [[nodiscard]] bool holds(std::size_t event) const {
    return std::ranges::find(members, event, &Member::event) != members.end();
  }
};

// Probed events, arranged in kernel groups. It is made once, and opened anew for each run.
struct Plan : attach::ProbedEvents {
  std::vector<KernelGroup> groups;
  std::size_t first_group = 0;  // Users see the groups of all passes numbered in one sequence.

  [[nodiscard]] const events::Encoding& encoding(const KernelGroup::Member& member) const {
    return events[member.event].event.encodings[member.encoding];
  }

  // The member's attr as it is opened. Only a leader is disabled, pinned or exclusive.
  [[nodiscard]] perf_event_attr attr(const KernelGroup& group, const KernelGroup::Member& member,
                                     bool leads) const;

  // The first kernel group that holds the event.
  [[nodiscard]] std::optional<std::size_t> group_of(std::size_t event) const;

  // A diagnostic for each reason that events have no source.
  [[nodiscard]] Diagnostics diagnose_events() const;
};

// Tries the events on the kernel, singly and then together, to learn what will count and how.
// Throws Error for a bad filter, and when lack of permission leaves nothing to count.
Plan make_plan(const kernel::Machine& machine, std::vector<events::EventGroup> typed,
               const attach::Target& target, std::size_t core_types);

// A copy with groups of its own, in which the events that `leaves_out` picks keep their positions
// and have no source. It may change an event that it picks, and it is given only those with one.
Plan plan_without(kernel::Kernel& kernel, const attach::Target& target, const Plan& whole,
                  const std::function<bool(std::size_t, attach::PlannedEvent&)>& leaves_out);

// The last step of make_plan: fills `groups` from the probed events, and reports each split.
void form_kernel_groups(kernel::Kernel& kernel, const attach::Target& target, Plan& plan);

}  // namespace forge_stat::count
