#include "metrics/shared_events.hpp"

#include "base/format.hpp"
#include "metrics/core_types.hpp"

namespace forge_stat::metrics {
namespace {

// Equal for events that count the same.
std::string identity_of(const events::Event& event) {
  if (event.encodings.empty()) return event.name;
  std::string identity = fmt::format("{} {} ", event.scale, event.unit);
  for (const events::Encoding& encoding : event.encodings)
    identity.append(reinterpret_cast<const char*>(&encoding.attr), sizeof(encoding.attr));
  return identity;
}

}  // namespace

std::vector<events::Event> events_of(const Operand& operand, events::Resolver& resolver) {
  auto groups = operand.from_table ? resolver.try_resolve(operand.name)
                                   : std::optional(resolver.resolve(operand.name));
  if (!groups) {
    return {{.name = operand.name,
             .unavailable = "a metric needs it, but this machine has no such event or PMU"}};
  }
  std::vector<events::Event> found;
  for (events::EventGroup& group : *groups) {
    for (events::Event& event : group.members) {
      if (!operand.core_type.empty()) keep_core_types(event, {&operand.core_type, 1});
      found.push_back(std::move(event));
    }
  }
  return found;
}

const std::vector<std::size_t>& SharedEvents::add(const Operand& operand) {
  const auto known = by_operand_.find(operand);
  if (known != by_operand_.end()) return known->second;
  std::vector<std::size_t> positions;
  for (events::Event& event : events_of(operand, *resolver_))
    positions.push_back(add_event(std::move(event)));
  return by_operand_[operand] = std::move(positions);
}

std::size_t SharedEvents::add_event(events::Event event) {
  std::string identity = identity_of(event);
  const auto known = by_identity_.find(identity);
  if (known != by_identity_.end()) return known->second;

  std::optional<std::size_t> leader;
  if (event.encodings.size() == 1 &&
      event.encodings.front().topdown == events::TopdownPart::fraction) {
    const events::Encoding& follower = event.encodings.front();
    const bool hybrid = follower.kind == events::PmuKind::hybrid_core;
    events::Event slots =
        events_of({hybrid ? follower.pmu + "/slots/" : "slots"}, *resolver_).front();
    // It takes its follower's modifiers.
    slots.encodings.front().attr = events::slots_for(follower.attr);
    leader = add_event(std::move(slots));
  }
  by_identity_.emplace(std::move(identity), events_.size());
  events_.push_back({std::move(event), leader});
  return events_.size() - 1;
}

}  // namespace forge_stat::metrics
