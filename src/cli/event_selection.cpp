#include "cli/event_selection.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/format.hpp"
#include "base/text.hpp"
#include "kernel/cgroup.hpp"

namespace forge_stat::impl {
namespace {

using Groups = std::vector<EventGroup>;

constexpr std::size_t kMaxEvents = 100'000;

void append(Groups& groups, Groups more) {
  groups.insert(groups.end(), std::make_move_iterator(more.begin()),
                std::make_move_iterator(more.end()));
}

std::vector<Event*> events_in(Groups& groups) {
  std::vector<Event*> events;
  for (EventGroup& group : groups) {
    for (Event& event : group.members) events.push_back(&event);
  }
  return events;
}

// -G pairs its names with the events that no earlier -G reached. A lone name takes them all, and an
// empty one leaves its event to count everything.
void assign_cgroups(std::string_view list, std::span<Event* const> events, const Roots& roots) {
  const auto names = split(list, ',');
  if (names.size() > events.size()) {
    throw Error(
        fmt::format("-G names more cgroups ({}) than events ({}): each follows its event's -e",
                    names.size(), events.size()));
  }
  for (const std::string_view name : names) {
    if (!name.empty()) cgroup_folder(roots, name);
  }
  for (std::size_t i = 0; i < (names.size() == 1 ? events.size() : names.size()); ++i) {
    events[i]->cgroup = names[std::min(i, names.size() - 1)];
  }
}

Groups for_each_cgroup(std::string_view patterns, Groups groups, const Roots& roots) {
  std::vector<std::string> cgroups;
  for (const std::string_view pattern : split(patterns, ',')) {
    if (pattern.empty())
      throw Error("--for-each-cgroup takes names or patterns, none of them empty");
    for (std::string& name : match_cgroups(roots, pattern)) {
      if (std::count(cgroups.begin(), cgroups.end(), name) == 0) cgroups.push_back(std::move(name));
    }
  }
  const std::vector<Event*> events = events_in(groups);
  if (events.size() * cgroups.size() > kMaxEvents) {
    throw Error(fmt::format("{} events in each of {} cgroups is more than the limit of {} in all",
                            events.size(), cgroups.size(), kMaxEvents));
  }
  Groups copies;
  for (const std::string& cgroup : cgroups) {
    for (Event* event : events) event->cgroup = cgroup;
    append(copies, groups);
  }
  return copies;
}

bool resolves(Resolver& resolver, std::string_view name) {
  try {
    return !resolver.resolve(name).empty();
  } catch (const Error&) {
    return false;
  }
}

// A name alone does not tell: it leaves out the modifiers of its group.
bool counts_the_same(const Event& one, const Event& other) {
  using Bytes = std::array<char, sizeof(perf_event_attr)>;
  const auto same_attr = [](const Encoding& a, const Encoding& b) {
    return std::bit_cast<Bytes>(a.attr) == std::bit_cast<Bytes>(b.attr);
  };
  return one.name == other.name && one.filter == other.filter && one.cgroup == other.cgroup &&
         std::equal(one.encodings.begin(), one.encodings.end(), other.encodings.begin(),
                    other.encodings.end(), same_attr);
}

// Where each of `wanted` stands among all events, if one group already holds them all.
std::optional<std::vector<std::size_t>> find_together(const Groups& groups,
                                                      const EventGroup& wanted) {
  std::size_t first = 0;
  for (const auto& [members] : groups) {
    std::vector<std::size_t> found;
    for (const Event& event : wanted.members) {
      const auto same = std::find_if(members.begin(), members.end(), [&](const Event& other) {
        return counts_the_same(event, other);
      });
      if (same != members.end()) found.push_back(first + (same - members.begin()));
    }
    if (found.size() == wanted.members.size()) return found;
    first += members.size();
  }
  return std::nullopt;
}

// A metric's events are counted as one group, so that they see the same moments.
BoundMetric bind_metric(MetricDefinition definition, Resolver& resolver, Groups& groups) {
  BoundMetric bound{std::move(definition)};
  EventGroup together;
  for (const std::string& name : bound.definition.formula.events()) {
    std::vector<std::size_t>& operand = bound.operands.emplace_back();
    Groups matches = resolver.resolve(name);
    for (Event* event : events_in(matches)) {
      operand.push_back(together.members.size());
      together.members.push_back(std::move(*event));
    }
  }
  auto positions = find_together(groups, together);
  if (!positions) {
    positions.emplace(together.members.size());
    std::iota(positions->begin(), positions->end(), events_in(groups).size());
    groups.push_back(std::move(together));
  }
  for (std::vector<std::size_t>& operand : bound.operands) {
    for (std::size_t& member : operand) member = (*positions)[member];
  }
  return bound;
}

// Follows the events when they have been copied for each cgroup.
void repeat_metrics(std::vector<BoundMetric>& metrics, std::size_t stride, std::size_t events) {
  const std::vector<BoundMetric> originals = metrics;
  for (std::size_t offset = stride; offset < events; offset += stride) {
    for (const BoundMetric& original : originals) {
      for (std::vector<std::size_t>& operand : metrics.emplace_back(original).operands) {
        for (std::size_t& event : operand) event += offset;
      }
    }
  }
}

}  // namespace

EventSelection select_events(const EventOptions& options, const Target& target,
                             const Roots& roots) {
  using Kind = EventArgument::Kind;
  Resolver resolver(roots, options.resolve);
  Groups groups;
  const bool typed =
      std::any_of(options.arguments.begin(), options.arguments.end(),
                  [](const auto& argument) { return argument.kind != Kind::cgroups; });
  if (!typed && !options.none) groups = resolver.defaults(target.counts_cpus());

  std::vector<BoundMetric> metrics;
  std::size_t with_cgroup = 0;
  for (const EventArgument& argument : options.arguments) {
    if (argument.kind == Kind::events) {
      append(groups, resolver.resolve(argument.text, argument.filter));
    } else if (argument.kind == Kind::pfm_events) {
      append(groups, resolver.resolve_pfm(argument.text));
    } else if (argument.kind == Kind::metrics) {
      const auto is_event = [&](std::string_view name) { return resolves(resolver, name); };
      for (MetricDefinition& definition : parse_metrics(argument.text, is_event)) {
        metrics.push_back(bind_metric(std::move(definition), resolver, groups));
      }
    } else {
      const std::vector<Event*> events = events_in(groups);
      assign_cgroups(argument.text, std::span(events).subspan(with_cgroup), roots);
      with_cgroup = events.size();
    }
  }
  if (options.detail > 0) append(groups, resolver.detailed(options.detail));
  if (options.each_cgroup) {
    const std::size_t stride = events_in(groups).size();
    groups = for_each_cgroup(*options.each_cgroup, std::move(groups), roots);
    repeat_metrics(metrics, stride, events_in(groups).size());
  }

  const std::size_t core_types = resolver.core_types_among(groups);
  return {std::move(groups), std::move(metrics), core_types};
}

}  // namespace forge_stat::impl
