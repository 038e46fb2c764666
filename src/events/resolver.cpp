#include "events/resolver.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "events/terms.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {

std::vector<EventGroup> Resolver::resolve_text(std::string_view text, std::string_view filter,
                                               bool pfm_only) {
  finder_.give_hints(true);
  try {
    return resolve_groups(text, filter, pfm_only);
  } catch (const EventTextError& bad) {
    throw point_at_error(text, bad);
  }
}

std::optional<std::vector<EventGroup>> Resolver::try_resolve(std::string_view text) {
  finder_.give_hints(false);
  try {
    return resolve_groups(text, {}, false);
  } catch (const EventTextError&) {
    return std::nullopt;
  }
}

bool Resolver::knows(std::string_view text) {
  const auto groups = try_resolve(text);
  return groups && std::ranges::all_of(*groups, [](const EventGroup& group) {
           return std::ranges::all_of(group.members,
                                      [](const Event& one) { return one.unavailable.empty(); });
         });
}

std::vector<EventGroup> Resolver::resolve_groups(std::string_view text, std::string_view filter,
                                                 bool pfm_only) {
  const std::vector<GroupSpec> specs = parse_events(text);
  std::vector<EventGroup> groups;
  std::size_t room = kMaxEvents;
  for (const GroupSpec& spec : specs) {
    std::vector<Event> events =
        resolve_group(spec, &spec == &specs.back() ? filter : "", pfm_only, room);
    if (spec.bracketed) {
      groups.push_back({std::move(events)});
      continue;
    }
    for (Event& event : events) groups.emplace_back().members.push_back(std::move(event));
  }
  return groups;
}

std::vector<Event> Resolver::resolve_group(const GroupSpec& group, std::string_view filter,
                                           bool pfm_only, std::size_t& room) {
  std::vector<Event> events;
  bool has_tracepoint = false;
  for (const EventSpec& spec : group.members) {
    NameMatch match = pfm_only ? finder_.find_in_pfm(spec) : finder_.find(spec);
    if (match.events.size() > room) {
      throw EventTextError(spec.text, fmt::format("more than {} events", kMaxEvents));
    }
    room -= match.events.size();
    has_tracepoint |= match.is_tracepoint;
    Modifiers& modifiers = match.modifiers;
    modifiers.add(group.modifiers);
    if (!modifiers.chooses_levels()) {
      modifiers.user = options_.all_user;
      modifiers.kernel = options_.all_kernel;
    }
    for (Event& event : match.events) {
      modifiers.apply_to(event);
      apply_plain_terms(spec.terms, event);
      if (match.is_tracepoint) event.filter = filter;
      events.push_back(std::move(event));
    }
  }
  if (!filter.empty() && !has_tracepoint) {
    throw EventTextError(group.text, "a filter applies only to tracepoints",
                         "put --filter right after the -e or --trace that ends in one");
  }
  return events;
}

std::size_t Resolver::core_types_among(const std::vector<EventGroup>& groups) {
  const auto is_hybrid = [](const Event& event) {
    return !event.encodings.empty() && event.encodings.front().kind == PmuKind::hybrid_core;
  };
  for (const EventGroup& group : groups) {
    if (std::ranges::any_of(group.members, is_hybrid)) return core_types();
  }
  return 1;
}

std::size_t Resolver::core_types() {
  if (!pmus().is_hybrid()) return 1;
  const auto is_online = [](const Pmu* core) { return !core->is_offline(); };
  return std::max<std::size_t>(1, std::ranges::count_if(pmus().cores(), is_online));
}

}  // namespace forge_stat::events
