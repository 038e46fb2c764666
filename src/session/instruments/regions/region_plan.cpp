#include "session/instruments/regions/region_plan.hpp"

#include <algorithm>

#include "count/group_probe.hpp"

namespace forge_stat::session {
namespace {

using count::KernelGroup;
using events::PmuKind;

constexpr Code<Names> kOnlyInRegions{
    "only_in_regions", Severity::note,
    "{} counted only in the regions: there are too few counters to count the whole run as well"};

constexpr std::size_t kMostRegionEvents = 1000;

// Empty if a region can have a count of it.
std::string why_not_in_regions(const events::Event& event) {
  if (event.tool == Tool::max_rss) return "a peak belongs to a whole run, not to a region";
  if (event.snapshot) return "it is a level, so a region has no count of it";
  if (!event.encodings.empty() && event.encodings.front().kind == PmuKind::uncore)
    return "its PMU counts a whole package, never a thread's region";
  return "";
}

// They always run, so nothing is lost, and a marker then reads them all with one system call.
void join_software_groups(std::vector<KernelGroup>& groups) {
  KernelGroup joined;
  std::erase_if(groups, [&](const KernelGroup& group) {
    if (group.kind != PmuKind::software || group.pinned || group.exclusive) return false;
    joined.members.insert(joined.members.end(), group.members.begin(), group.members.end());
    return true;
  });
  if (!joined.members.empty()) groups.insert(groups.begin(), std::move(joined));
}

// Breakpoints and the PMU's counters run out apart from each other.
std::vector<std::size_t> events_without_room(kernel::Kernel& kernel, const count::Plan& plan) {
  std::vector<std::size_t> events;
  for (const PmuKind kind : {PmuKind::other, PmuKind::core, PmuKind::hybrid_core}) {
    std::vector<KernelGroup> twice;
    for (const KernelGroup& group : plan.groups) {
      if (group.kind == kind) twice.insert(twice.end(), 2, group);
    }
    if (count::run_together(kernel, plan, twice)) continue;
    for (const KernelGroup& group : twice) {
      for (const KernelGroup::Member& member : group.members) {
        if (plan.encoding(member).kind != PmuKind::software) events.push_back(member.event);
      }
    }
  }
  std::ranges::sort(events);
  events.erase(std::unique(events.begin(), events.end()), events.end());
  return events;
}

}  // namespace

RegionPlan plan_regions(kernel::Kernel& kernel, const attach::Target& target,
                        const count::Plan& plan, Diagnostics& diagnostics) {
  if (plan.events.size() > kMostRegionEvents) {
    throw Error(fmt::format("--regions takes at most {} events, and there are {}",
                            kMostRegionEvents, plan.events.size()));
  }
  count::Plan each_thread =
      count::plan_without(kernel, target, plan, [](std::size_t, attach::PlannedEvent& planned) {
        const std::string why = why_not_in_regions(planned.event);
        if (!why.empty()) planned.reason = why;
        return !why.empty();
      });
  const std::vector<std::size_t> crowded = events_without_room(kernel, each_thread);
  join_software_groups(each_thread.groups);
  count::Plan whole_run =
      count::plan_without(kernel, target, plan, [&](std::size_t event, attach::PlannedEvent&) {
        return std::ranges::binary_search(crowded, event);
      });
  for (const std::size_t event : crowded)
    add_for_name(diagnostics, kOnlyInRegions({}), plan.events[event].event.name);
  return {std::move(each_thread), std::move(whole_run), crowded};
}

}  // namespace forge_stat::session
