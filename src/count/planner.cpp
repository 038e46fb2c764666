#include <algorithm>
#include <cerrno>
#include <map>
#include <span>

#include "attach/descriptor_limit.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "count/group_probe.hpp"
#include "count/leaders.hpp"
#include "count/plan.hpp"
#include "count/user_space_reader.hpp"
#include "result/codes.hpp"

namespace forge_stat::count {
namespace {

using attach::Source;
using events::Encoding;
using events::is_bound_to_cpus;
using events::PmuKind;
using Member = KernelGroup::Member;

// The kernel accepts any group of software events up to about twice this size.
constexpr std::size_t kSurelyAccepted = 1000;

void join_candidate(std::vector<KernelGroup>& candidates, const Member& member, const Encoding& pmu,
                    const std::string& cgroup) {
  auto candidate = std::ranges::find_if(candidates, [&](const KernelGroup& other) {
    return other.cgroup == cgroup &&
           (is_bound_to_cpus(pmu.kind) ? other.pmu == pmu.pmu : !is_bound_to_cpus(other.kind));
  });
  if (candidate == candidates.end()) candidate = candidates.insert(candidate, {.cgroup = cgroup});
  candidate->members.push_back(member);
  if (pmu.kind > candidate->kind) {
    candidate->kind = pmu.kind;
    candidate->pmu = pmu.pmu;
    candidate->cpus = pmu.cpus;
  }
}

bool covers_target(std::span<const Encoding* const> core_types, const Plan& plan,
                   const attach::Target& target) {
  if (core_types.empty()) return false;
  if (!target.counts_cpus()) return core_types.size() == plan.core_types;
  std::size_t covered = 0;
  for (const Encoding* core : core_types) covered += core->cpus.intersect(target.cpus).size();
  return covered == target.cpus.size();
}

// Sorts the members of one typed group by PMU and cgroup, which a kernel group cannot span. Each
// candidate is split further if it is too large.
std::vector<KernelGroup> candidates_of(const Plan& plan, const attach::Target& target,
                                       std::span<const Member> members) {
  std::vector<const Encoding*> core_types;
  for (const Member& member : members) {
    const Encoding& encoding = plan.encoding(member);
    if (encoding.kind != PmuKind::hybrid_core) continue;
    if (std::ranges::count(core_types, encoding.pmu, &Encoding::pmu) == 0)
      core_types.push_back(&encoding);
  }
  // A software event counts only while its group runs. On a hybrid CPU it therefore joins the
  // candidate of every type of core, or else none of them.
  const bool covers_all_cores = covers_target(core_types, plan, target);

  std::vector<KernelGroup> candidates;
  for (const Member& member : members) {
    const Encoding& encoding = plan.encoding(member);
    const std::string& cgroup = plan.events[member.event].event.cgroup;
    if (covers_all_cores && !is_bound_to_cpus(encoding.kind)) {
      for (const Encoding* core : core_types) join_candidate(candidates, member, *core, cgroup);
    } else {
      join_candidate(candidates, member, encoding, cgroup);
    }
  }
  for (KernelGroup& candidate : candidates) {
    for (const Member& member : candidate.members) {
      candidate.pinned = candidate.pinned || plan.encoding(member).attr.pinned != 0;
      candidate.exclusive = candidate.exclusive || plan.encoding(member).attr.exclusive != 0;
    }
  }
  return candidates;
}

class GroupFormer {
 public:
  GroupFormer(kernel::Kernel& kernel, const attach::Target& target, Plan& plan)
      : kernel_(kernel), target_(target), plan_(plan) {}

  void form_groups() {
    std::vector<KernelGroup> candidates;
    for (std::size_t first = 0, end = 0; first < plan_.events.size(); first = end) {
      std::vector<Member> members;
      for (; end < plan_.events.size() && typed_group(end) == typed_group(first); ++end) {
        for (std::size_t i = 0; i < plan_.events[end].event.encodings.size(); ++i) {
          members.push_back({end, i});
        }
      }
      const std::vector<KernelGroup> own = candidates_of(plan_, target_, members);
      report_pmu_splits(own);
      candidates.insert(candidates.end(), own.begin(), own.end());
    }

    split_off_unlike_topdown(candidates);
    share_slots(plan_, candidates);

    // The other groups have to fit beside the pinned ones, so those hold their counters meanwhile.
    for (const KernelGroup& candidate : candidates) {
      if (candidate.pinned) fit(candidate);
    }
    std::vector<GroupProbe> pinned;
    for (const KernelGroup& group : plan_.groups) {
      if (group.uses_counters()) pinned.emplace_back(kernel_, plan_, group).runs();
    }
    for (const KernelGroup& candidate : candidates) {
      if (!candidate.pinned) fit(candidate);
    }
    unbind_software_groups();
    order_as_typed();
    if (plan_.core_types > 1 && !target_.counts_cpus()) find_crowded_core_types();
  }

 private:
  // How many members stay in a group, and why the next does not.
  struct Cut {
    std::size_t size;
    std::string why;
  };

  [[nodiscard]] std::size_t typed_group(std::size_t event) const {
    return plan_.events[event].typed_group;
  }

  void find_crowded_core_types() {
    std::map<std::string, std::vector<KernelGroup>> by_pmu;
    for (const KernelGroup& group : plan_.groups) {
      if (group.kind == PmuKind::hybrid_core) by_pmu[group.pmu].push_back(group);
    }
    for (const auto& [pmu, groups] : by_pmu) {
      if (groups.size() < 2 || run_together(kernel_, plan_, groups)) continue;
      for (KernelGroup& group : plan_.groups)
        group.takes_turns = group.takes_turns || (group.pmu == pmu && !group.pinned);
    }
  }

  // Not std::stable_sort: Clang finds a deprecated call in GCC 12's.
  void order_as_typed() {
    std::multimap<std::size_t, KernelGroup> ordered;
    for (KernelGroup& group : std::exchange(plan_.groups, {})) {
      const std::size_t first = std::ranges::min(group.members, {}, &Member::event).event;
      ordered.emplace(first, std::move(group));
    }
    for (auto& entry : ordered) plan_.groups.push_back(std::move(entry.second));
  }

  [[nodiscard]] std::size_t members_on_counters(const KernelGroup& group) const {
    return std::ranges::count_if(group.members, [&](const Member& member) {
      return plan_.encoding(member).kind > PmuKind::other;
    });
  }

  // A split can leave a group with no hardware member. Nothing keeps that to one type of core, so
  // its events leave the other types' groups, or they would be counted twice.
  void unbind_software_groups() {
    for (KernelGroup& group : plan_.groups) {
      if (!group.uses_counters() || members_on_counters(group) > 0) continue;
      group.kind = PmuKind::other;
      group.pmu.clear();
      group.cpus = {};
      for (KernelGroup& other : plan_.groups) {
        if (other.kind != PmuKind::hybrid_core) continue;
        std::erase_if(other.members,
                      [&](const Member& member) { return group.holds(member.event); });
      }
    }
    std::erase_if(plan_.groups, [](const KernelGroup& group) { return group.members.empty(); });
  }

  // One group for each instance of a PMU, or for each type of core, is not reported as a split.
  void report_pmu_splits(std::span<const KernelGroup> candidates) {
    for (const KernelGroup& candidate : candidates) {
      const KernelGroup& first = candidates.front();
      if (first.holds(candidate.members.front().event)) continue;
      report_split(candidate.members.front(), candidate.cgroup == first.cgroup
                                                  ? "one kernel group cannot span these PMUs"
                                                  : "one kernel group cannot span cgroups");
    }
  }

  void report_split(const Member& member, const std::string& why) {
    const std::size_t group = typed_group(member.event);
    std::size_t position = 1;
    while (position <= member.event && typed_group(member.event - position) == group) ++position;
    add_unique(plan_.diagnostics,
               kGroupSplit(position, {plan_.events[member.event].event.name}, std::string(why)));
  }

  void split_off_unlike_topdown(std::vector<KernelGroup>& candidates) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      std::vector<Member> unlike = take_unlike_topdown(plan_, candidates[i]);
      if (unlike.empty()) continue;
      report_split(unlike.front(),
                   "the top-down events of a group all take the modifiers of its slots");
      candidates.push_back(KernelGroup(candidates[i]));
      candidates.back().members = std::move(unlike);
    }
  }

  // Cuts a candidate into as few kernel groups as will open and run.
  void fit(KernelGroup candidate) {
    for (;;) {
      choose_leader(plan_, candidate);
      Cut cut = first_cut(candidate);
      // Alone, a hidden leader would count nothing, and its event would ask for another.
      if (candidate.members.front().hidden_slots) cut.size = std::max<std::size_t>(cut.size, 2);
      plan_.groups.push_back(candidate);
      if (cut.size == candidate.members.size()) return;
      plan_.groups.back().members.resize(cut.size);
      report_split(candidate.members[cut.size], cut.why);
      candidate.members.erase(candidate.members.begin(),
                              candidate.members.begin() + static_cast<long>(cut.size));
    }
  }

  Cut first_cut(KernelGroup candidate) {
    const std::size_t whole = candidate.members.size();
    if (whole == 1 || (candidate.kind == PmuKind::software && whole <= kSurelyAccepted))
      return {whole};
    Cut opens = accepted_part(candidate);
    if (!candidate.uses_counters()) return opens;
    const char* const why = "the PMU has too few free counters to ever run the group whole";
    const bool holds_back_others = members_on_counters(candidate) < whole;
    for (std::size_t size = opens.size; size > 0; --size) {
      candidate.members.resize(size);
      if (GroupProbe(kernel_, plan_, candidate).runs() == false) continue;
      return size == opens.size ? opens : Cut{size, why};
    }
    // Not even the leader runs.
    return holds_back_others ? Cut{1, why} : opens;
  }

  Cut accepted_part(const KernelGroup& candidate) {
    const GroupProbe group_probe(kernel_, plan_, candidate);
    const int error = group_probe.error();
    attach::require_descriptor(error, plan_, target_, plan_.locations);
    // A breakpoint that finds no register would find none in another group either.
    const bool out_of_breakpoints = error == ENOSPC && candidate.kind == PmuKind::other;
    if (error == 0 || group_probe.accepted() == 0 || out_of_breakpoints)
      return {candidate.members.size()};
    if (error == E2BIG) return {group_probe.accepted(), "the kernel allows no larger group"};
    return {group_probe.accepted(),
            fmt::format("the kernel accepts it alone but not in the group ({}), as when the PMU "
                        "has too few counters",
                        errno_name(error))};
  }

  kernel::Kernel& kernel_;
  const attach::Target& target_;
  Plan& plan_;
};

void require_something_to_count(const Plan& plan) {
  const attach::PlannedEvent* refused = nullptr;
  for (const attach::PlannedEvent& planned : plan.events) {
    if (planned.source == Source::kernel || planned.source == Source::tool) return;
    if (refused == nullptr && planned.source == Source::none && planned.refused) refused = &planned;
  }
  if (refused == nullptr) return;
  throw Error(fmt::format("cannot count {}: {}", quote(refused->event.name), refused->reason),
              EACCES);
}

}  // namespace

void form_kernel_groups(kernel::Kernel& kernel, const attach::Target& target, Plan& plan) {
  GroupFormer(kernel, target, plan).form_groups();
}

Plan plan_without(kernel::Kernel& kernel, const attach::Target& target, const Plan& whole,
                  const std::function<bool(std::size_t, attach::PlannedEvent&)>& leaves_out) {
  Plan plan{{attach::WarmEvents(kernel), whole.events, {}, whole.core_types, whole.locations}};
  plan.first_group = whole.first_group;
  for (std::size_t event = 0; event < plan.events.size(); ++event) {
    attach::PlannedEvent& planned = plan.events[event];
    if (planned.source == Source::none || !leaves_out(event, planned)) continue;
    planned.source = Source::none;
    planned.event.encodings.clear();
  }
  form_kernel_groups(kernel, target, plan);
  return plan;
}

Plan make_plan(const kernel::Machine& machine, std::vector<events::EventGroup> typed,
               const attach::Target& target, std::size_t core_types) {
  const std::size_t locations = attach::locations_of(target, machine.roots).size();
  Plan plan{attach::probe(machine, std::move(typed), target, core_types,
                          std::max<std::size_t>(1, locations))};
  require_something_to_count(plan);
  form_kernel_groups(machine.kernel, target, plan);
  if (target.user_space_reads) request_user_reads(plan, machine.roots);
  return plan;
}

}  // namespace forge_stat::count
