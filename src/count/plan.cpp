#include "count/plan.hpp"

#include "result/codes.hpp"

namespace forge_stat::count {

perf_event_attr Plan::attr(const KernelGroup& group, const KernelGroup::Member& member,
                           bool leads) const {
  // Members open enabled, and follow their leader. One that is enabled on its own later reads 0 if
  // it belongs to another PMU.
  perf_event_attr result = encoding(member).attr;
  if (member.hidden_slots) result = events::slots_for(result);
  result.disabled = leads;
  result.pinned = leads && group.pinned;
  result.exclusive = leads && group.exclusive;
  result.read_format = kernel::kFormatTimes;
  if (leads && group.members.size() > 1) result.read_format |= PERF_FORMAT_GROUP;
  return result;
}

std::optional<std::size_t> Plan::group_of(std::size_t event) const {
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (groups[group].holds(event)) return group;
  }
  return std::nullopt;
}

Diagnostics Plan::diagnose_events() const {
  Diagnostics found;
  for (const attach::PlannedEvent& planned : events) {
    if (planned.source != attach::Source::none) continue;
    add_for_name(found, kNotSupported({}, planned.reason), planned.event.name);
  }
  return found;
}

}  // namespace forge_stat::count
