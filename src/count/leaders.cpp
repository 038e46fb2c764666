#include "count/leaders.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace forge_stat::count {
namespace {

using events::TopdownPart;

auto modifiers_of(const perf_event_attr& attr) {
  return std::tuple<bool, bool, bool, bool, bool>(attr.exclude_user, attr.exclude_kernel,
                                                  attr.exclude_hv, attr.exclude_host,
                                                  attr.exclude_guest);
}

// Null if the group has no top-down event.
const events::Encoding* first_topdown(const Plan& plan, const KernelGroup& group) {
  for (const KernelGroup::Member& member : group.members) {
    if (plan.encoding(member).topdown != TopdownPart::none) return &plan.encoding(member);
  }
  return nullptr;
}

bool holds_only_topdown(const Plan& plan, const KernelGroup& group) {
  return std::ranges::none_of(group.members, [&](const KernelGroup::Member& member) {
    return plan.encoding(member).topdown == TopdownPart::none;
  });
}

bool may_share_slots(const Plan& plan, const KernelGroup& one, const KernelGroup& other) {
  const events::Encoding* its = first_topdown(plan, one);
  const events::Encoding* others = first_topdown(plan, other);
  return its != nullptr && others != nullptr &&
         modifiers_of(its->attr) == modifiers_of(others->attr) &&
         std::tie(one.cpus, one.cgroup, one.pinned, one.exclusive) ==
             std::tie(other.cpus, other.cgroup, other.pinned, other.exclusive);
}

// The fractions follow `slots` at once, so that a split for lack of counters never parts them.
void put_slots_first(const Plan& plan, KernelGroup& group) {
  std::vector<KernelGroup::Member> ordered;
  for (const TopdownPart part : {TopdownPart::slots, TopdownPart::fraction, TopdownPart::none}) {
    for (KernelGroup::Member member : group.members) {
      const events::Encoding& encoding = plan.encoding(member);
      if (encoding.topdown != part) continue;
      if (ordered.empty() && part == TopdownPart::fraction)
        ordered.push_back({member.event, member.encoding, true});
      member.repeats = part != TopdownPart::none &&
                       std::ranges::any_of(ordered, [&](const KernelGroup::Member& earlier) {
                         return !earlier.hidden_slots &&
                                plan.encoding(earlier).attr.config == encoding.attr.config;
                       });
      ordered.push_back(member);
    }
  }
  group.members = std::move(ordered);
}

}  // namespace

// The kernel schedules a group by its leader's PMU. Led by a software event, a child's copy can run
// on the wrong type of core and count double, and a tracepoint can count hits twice while another
// program starts or stops one.
void choose_leader(const Plan& plan, KernelGroup& group) {
  std::erase_if(group.members,
                [](const KernelGroup::Member& member) { return member.hidden_slots; });
  if (first_topdown(plan, group) != nullptr) return put_slots_first(plan, group);
  const auto leader =
      std::ranges::max_element(group.members, {}, [&](const KernelGroup::Member& member) {
        const events::Encoding& encoding = plan.encoding(member);
        return std::pair(encoding.kind > events::PmuKind::other,
                         encoding.attr.type == PERF_TYPE_TRACEPOINT);
      });
  if (leader != group.members.end()) std::rotate(group.members.begin(), leader, leader + 1);
}

std::vector<KernelGroup::Member> take_unlike_topdown(const Plan& plan, KernelGroup& group) {
  const events::Encoding* first = first_topdown(plan, group);
  std::vector<KernelGroup::Member> unlike;
  std::erase_if(group.members, [&](const KernelGroup::Member& member) {
    const events::Encoding& encoding = plan.encoding(member);
    if (encoding.topdown == TopdownPart::none ||
        modifiers_of(encoding.attr) == modifiers_of(first->attr))
      return false;
    unlike.push_back(member);
    return true;
  });
  return unlike;
}

void share_slots(const Plan& plan, std::vector<KernelGroup>& groups) {
  for (KernelGroup& guest : groups) {
    if (!holds_only_topdown(plan, guest)) continue;
    const auto host = std::ranges::find_if(groups, [&](const KernelGroup& other) {
      return &other != &guest && may_share_slots(plan, guest, other);
    });
    if (host == groups.end()) continue;
    for (const KernelGroup::Member& member : std::exchange(guest.members, {}))
      host->members.push_back(member);
    std::ranges::sort(host->members, {}, &KernelGroup::Member::event);
  }
  std::erase_if(groups, [](const KernelGroup& group) { return group.members.empty(); });
}

}  // namespace forge_stat::count
