#include "count/packing.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "count/group_probe.hpp"

namespace forge_stat::count {
namespace {

using Members = std::set<std::size_t>;

bool takes_a_counter(const events::Event& event) {
  return !event.encodings.empty() && event.encodings.front().kind > events::PmuKind::other;
}

// Tells which events run as one group. A trial on the kernel takes many system calls, so none is
// made where the table or an earlier trial has the answer.
class GroupTrials {
 public:
  GroupTrials(const kernel::Machine& machine, const attach::Target& target,
              std::span<const PackedEvent> events)
      : kernel_(machine.kernel), events_(events), plan_{{attach::WarmEvents(machine.kernel)}} {
    for (const PackedEvent& packed : events) {
      if (packed.leader) leaders_.insert(*packed.leader);
    }
    // Probing settles the fallbacks. Each leader is probed in a group with its followers.
    std::map<std::size_t, std::vector<std::size_t>> families;
    for (const std::size_t leader : leaders_) families[leader] = {leader};
    for (std::size_t event = 0; event < events.size(); ++event) {
      if (takes_a_counter(events[event].event) && !leaders_.contains(event))
        families[events[event].leader.value_or(event)].push_back(event);
    }
    std::vector<events::EventGroup> typed;
    for (const auto& [first, family] : families) {
      typed.emplace_back();
      for (const std::size_t event : family) {
        planned_.emplace(event, planned_.size());
        typed.back().members.push_back(events[event].event);
      }
    }
    plan_.events = attach::probe(machine, std::move(typed), target).events;
  }

  // The PMUs on which it competes for counters. Empty if it does not, or cannot be counted.
  [[nodiscard]] std::string pmus_of(std::size_t event) const {
    std::string names;
    if (!planned_.contains(event)) return names;
    for (const events::Encoding& encoding : encodings_of(event)) {
      names += encoding.kind == events::PmuKind::core ? "," : encoding.pmu + ",";
    }
    return names;
  }

  [[nodiscard]] bool is_free(std::size_t event) const {
    return events_[event].leader || leaders_.contains(event);
  }

  // How much of the PMU it takes, in arbitrary units.
  [[nodiscard]] int weight_of(std::size_t event) const {
    const tables::AllowedCounters& allowed = encodings_of(event).front().counters;
    if (is_free(event) || allowed.fixed) return 1;
    constexpr int kWholePmu = 240;
    constexpr int kUsualCounters = 6;
    return kWholePmu / (allowed.general != 0 ? std::popcount(allowed.general) : kUsualCounters);
  }

  [[nodiscard]] std::vector<std::size_t> leader_first(const Members& members) const {
    std::vector<std::size_t> ordered(members.begin(), members.end());
    const auto leader =
        std::ranges::find_if(ordered, [&](std::size_t one) { return leaders_.contains(one); });
    if (leader != ordered.end()) std::rotate(ordered.begin(), leader, leader + 1);
    return ordered;
  }

  bool run_as_one(const Members& members) {
    if (members.size() == 1) return true;
    if (exceeds_table(members)) return false;
    if (trusts_table_ && is_in_table(members)) return true;
    Demand demand = demand_of(members);
    std::vector<Demand>& refused = refused_[pmus_of(*members.begin())];
    const auto is_within = [&](const Demand& less) { return std::ranges::includes(demand, less); };
    if (std::ranges::any_of(refused, is_within)) return false;
    if (kernel_runs(members)) return true;
    refused.push_back(std::move(demand));
    return false;
  }

  // Until this is called, events that the table describes are taken to run as it says. Returns
  // whether it was right about these groups.
  bool stop_trusting_table(const std::vector<std::vector<std::size_t>>& groups) {
    trusts_table_ = false;
    return std::ranges::all_of(groups, [&](const std::vector<std::size_t>& group) {
      Members members(group.begin(), group.end());
      std::erase_if(members, [&](std::size_t event) { return pmus_of(event).empty(); });
      return members.empty() || !is_in_table(members) || run_as_one(members);
    });
  }

 private:
  // A number for each member, in order. Members with equal numbers need the same of the PMU.
  using Demand = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

  [[nodiscard]] const std::vector<events::Encoding>& encodings_of(std::size_t event) const {
    return plan_.events[planned_.at(event)].event.encodings;
  }

  [[nodiscard]] Demand demand_of(const Members& members) const {
    Demand demand;
    for (const std::size_t event : members) {
      const events::Encoding& encoding = encodings_of(event).front();
      const Role role = events_[event].event.role;
      const bool may_have_its_own = is_free(event) || encoding.counters.fixed ||
                                    role == Role::cycles || role == Role::instructions;
      // An event with a config1 also needs a register, of which there are few.
      const bool is_special = may_have_its_own || encoding.attr.config1 != 0;
      demand.emplace_back(encoding.counters.general, is_special ? event + 1 : 0);
    }
    std::ranges::sort(demand);
    return demand;
  }

  [[nodiscard]] bool is_in_table(const Members& members) const {
    return std::ranges::all_of(members, [&](std::size_t event) {
      const events::Encoding& encoding = encodings_of(event).front();
      return is_free(event) ||
             (encoding.counters != tables::AllowedCounters() && encoding.attr.config1 == 0);
    });
  }

  // Whether more events are confined to some counters than there are of those.
  [[nodiscard]] bool exceeds_table(const Members& members) const {
    std::vector<std::uint32_t> masks;
    for (const std::size_t event : members) {
      const tables::AllowedCounters& allowed = encodings_of(event).front().counters;
      const Role role = events_[event].event.role;
      if (role != Role::cycles && role != Role::instructions && !allowed.fixed &&
          allowed.general != 0)
        masks.push_back(allowed.general);
    }
    return std::ranges::any_of(masks, [&](std::uint32_t mask) {
      const auto is_confined = [&](std::uint32_t other) { return (other & ~mask) == 0; };
      return std::ranges::count_if(masks, is_confined) > std::popcount(mask);
    });
  }

  bool kernel_runs(const Members& members) {
    const std::vector<events::Encoding>& pmus = encodings_of(*members.begin());
    // The units of an uncore PMU are all alike.
    const std::size_t different = pmus.front().kind == events::PmuKind::uncore ? 1 : pmus.size();
    for (std::size_t i = 0; i < different; ++i) {
      KernelGroup group{.kind = pmus[i].kind, .pmu = pmus[i].pmu, .cpus = pmus[i].cpus};
      for (const std::size_t event : leader_first(members)) {
        // A follower takes no counter, and has been opened under its leader already.
        if (!events_[event].leader) group.members.push_back({planned_.at(event), i});
      }
      if (!run_together(kernel_, plan_, {&group, 1})) return false;
    }
    return true;
  }

  kernel::Kernel& kernel_;
  std::span<const PackedEvent> events_;
  Members leaders_;
  Plan plan_;
  std::map<std::size_t, std::size_t> planned_;  // Each event's position in the plan.
  std::map<std::string, std::vector<Demand>> refused_;
  bool trusts_table_ = true;
};

// Places the largest sets first, each in the group to which it adds least.
class GroupPacker {
 public:
  GroupPacker(GroupTrials& trials, std::span<const PackedEvent> events,
              std::span<const EventSet> sets)
      : trials_(trials), events_(events), sets_(sets) {}

  Packing pack(bool in_passes) {
    std::multimap<int, Piece, std::greater<>> wholes;
    std::vector<Piece> scattered;
    for (const EventSet& set : sets_) {
      for (Piece& piece : pieces_of(set)) {
        if (set.tie != EventSet::Tie::together) {
          scattered.push_back(std::move(piece));
        } else {
          const int weight = weight_beyond(piece.members, {});
          wholes.emplace(weight, std::move(piece));
        }
      }
    }
    for (const auto& [weight, piece] : wholes) {
      if (!place(piece)) scattered.push_back(piece);
    }
    for (const Piece& piece : scattered) scatter(piece);

    Packing packing;
    for (const EventSet& set : sets_) packing.homes.push_back(homes_of(set, in_passes));
    for (const Piece& group : groups_)
      packing.groups.push_back(trials_.leader_first(group.members));
    return packing;
  }

 private:
  // Events of the same PMUs: a group, or something to put in one.
  struct Piece {
    std::size_t owner = 0;
    std::string pmus;
    bool apart = false;
    Members members;
  };

  [[nodiscard]] std::vector<Piece> pieces_of(const EventSet& set) const {
    std::vector<Piece> pieces;
    for (const std::size_t event : set.events) {
      const std::string pmus = trials_.pmus_of(event);
      if (pmus.empty()) continue;
      auto piece = std::ranges::find(pieces, pmus, &Piece::pmus);
      if (piece == pieces.end())
        piece = pieces.insert(piece, {set.owner, pmus, set.tie == EventSet::Tie::apart});
      piece->members.insert(event);
      const std::optional<std::size_t> leader = events_[event].leader;
      if (leader && trials_.pmus_of(*leader) == pmus) piece->members.insert(*leader);
    }
    return pieces;
  }

  [[nodiscard]] int weight_beyond(const Members& members, const Members& present) const {
    int weight = 0;
    for (const std::size_t event : members)
      weight += present.contains(event) ? 0 : trials_.weight_of(event);
    return weight;
  }

  [[nodiscard]] bool may_join(const Piece& piece, const Piece& group) const {
    if (piece.owner != group.owner || piece.pmus != group.pmus || piece.apart != group.apart)
      return false;
    // A leader's followers stay with it even so.
    return !piece.apart || std::ranges::any_of(piece.members, [&](std::size_t event) {
      return group.members.contains(event);
    });
  }

  // False if it does not even fit an empty group.
  bool place(const Piece& piece) {
    std::multimap<int, Piece*> by_cost;
    for (Piece& group : groups_) {
      if (may_join(piece, group))
        by_cost.emplace(weight_beyond(piece.members, group.members), &group);
    }
    for (const auto& [cost, group] : by_cost) {
      Members joined = group->members;
      joined.insert(piece.members.begin(), piece.members.end());
      if (cost > 0 && !trials_.run_as_one(joined)) continue;
      group->members = std::move(joined);
      return true;
    }
    if (!trials_.run_as_one(piece.members)) return false;
    groups_.push_back(piece);
    return true;
  }

  void scatter(const Piece& piece) {
    Piece part = piece;
    std::erase_if(part.members, [&](std::size_t event) { return !trials_.is_free(event); });
    if (!part.members.empty() && !place(part)) groups_.push_back(part);
    for (const std::size_t event : piece.members) {
      part.members = {event};
      if (!trials_.is_free(event)) place(part);
    }
  }

  // Each event is read from the group that has most of its set.
  std::vector<std::size_t> homes_of(const EventSet& set, bool in_passes) {
    const bool apart = set.tie == EventSet::Tie::apart;
    std::multimap<long, std::size_t, std::greater<>> ranked;
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      const Piece& group = groups_[index];
      if (group.owner != set.owner || group.pmus.empty() || group.apart != apart) continue;
      const long held = std::ranges::count_if(set.events, [&](std::size_t event) {
        return group.members.contains(event) && !trials_.pmus_of(event).empty();
      });
      if (held > 0) ranked.emplace(held, index);
    }
    std::vector<std::size_t> homes;
    for (const std::size_t event : set.events) {
      if (in_passes && !apart && !ranked.empty() && may_ride(event, ranked.begin()->second))
        groups_[ranked.begin()->second].members.insert(event);
      const auto home = std::ranges::find_if(
          ranked, [&](const auto& entry) { return groups_[entry.second].members.contains(event); });
      homes.push_back(home != ranked.end() ? home->second : lone_group(set.owner, event));
    }
    return homes;
  }

  // Only a core PMU that covers every CPU can take events of other PMUs into its groups.
  [[nodiscard]] bool may_ride(std::size_t event, std::size_t group) const {
    const events::Event& rider = events_[event].event;
    return rider.tool ||
           (groups_[group].pmus == "," && !rider.encodings.empty() && !takes_a_counter(rider));
  }

  std::size_t lone_group(std::size_t owner, std::size_t event) {
    const auto [entry, added] = lone_groups_.try_emplace({owner, event}, groups_.size());
    if (added) groups_.push_back({.owner = owner, .members = {event}});
    return entry->second;
  }

  GroupTrials& trials_;
  std::span<const PackedEvent> events_;
  std::span<const EventSet> sets_;
  std::vector<Piece> groups_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> lone_groups_;
};

}  // namespace

Packing pack_events(const kernel::Machine& machine, const attach::Target& target,
                    std::span<const PackedEvent> events, std::span<const EventSet> sets,
                    bool in_passes) {
  GroupTrials trials(machine, target, events);
  Packing packing = GroupPacker(trials, events, sets).pack(in_passes);
  // A table knows nothing of the watchdog, of other programs or of a hypervisor.
  if (trials.stop_trusting_table(packing.groups)) return packing;
  return GroupPacker(trials, events, sets).pack(in_passes);
}

}  // namespace forge_stat::count
