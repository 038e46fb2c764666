#include "session/event_selection.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "kernel/cgroup.hpp"
#include "metrics/binding.hpp"

namespace forge_stat::session {
namespace {

using Groups = std::vector<events::EventGroup>;

constexpr std::size_t kMaxEvents = 100'000;

void append(Groups& groups, Groups more) {
  groups.insert(groups.end(), std::make_move_iterator(more.begin()),
                std::make_move_iterator(more.end()));
}

// -G pairs its names with the events that no earlier -G reached. A lone name takes them all, and an
// empty one leaves its event to count everything.
void assign_cgroups(std::string_view list, std::span<events::Event* const> events,
                    const Roots& roots) {
  const auto names = split(list, ',');
  if (names.size() > events.size()) {
    throw Error(
        fmt::format("-G names more cgroups ({}) than events ({}): each follows its event's -e",
                    names.size(), events.size()));
  }
  for (const std::string_view name : names) {
    if (!name.empty()) kernel::cgroup_folder(roots, name);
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
    for (std::string& name : kernel::match_cgroups(roots, pattern)) {
      if (std::ranges::count(cgroups, name) == 0) cgroups.push_back(std::move(name));
    }
  }
  const std::vector<events::Event*> events = metrics::events_in(groups);
  if (events.size() * cgroups.size() > kMaxEvents) {
    throw Error(fmt::format("{} events in each of {} cgroups is more than the limit of {} in all",
                            events.size(), cgroups.size(), kMaxEvents));
  }
  Groups copies;
  for (const std::string& cgroup : cgroups) {
    for (events::Event* event : events) event->cgroup = cgroup;
    append(copies, groups);
  }
  return copies;
}

}  // namespace

EventSelection select_events(const EventOptions& options, const attach::Target& target,
                             const Roots& roots) {
  using Kind = EventArgument::Kind;
  events::Resolver resolver(roots, options.resolve);
  Groups groups;
  if (!options.names_counted_events() && !options.none)
    groups = resolver.defaults(target.counts_cpus());

  std::vector<metrics::BoundMetric> metrics;
  std::size_t with_cgroup = 0;
  for (const EventArgument& argument : options.arguments) {
    if (argument.kind == Kind::events) {
      append(groups, resolver.resolve(argument.text, argument.filter));
    } else if (argument.kind == Kind::pfm_events) {
      append(groups, resolver.resolve_pfm(argument.text));
    } else if (argument.kind == Kind::metrics) {
      metrics::bind_metrics(argument.text, resolver, groups, metrics);
    } else if (argument.kind == Kind::cgroups) {
      const std::vector<events::Event*> events = metrics::events_in(groups);
      assign_cgroups(argument.text, std::span(events).subspan(with_cgroup), roots);
      with_cgroup = events.size();
    }
  }
  if (options.detail > 0) append(groups, resolver.detailed(options.detail));
  if (options.each_cgroup) {
    const std::size_t stride = metrics::events_in(groups).size();
    groups = for_each_cgroup(*options.each_cgroup, std::move(groups), roots);
    metrics::repeat_metrics(metrics, stride, metrics::events_in(groups).size());
  }

  const std::size_t core_types = resolver.core_types_among(groups);
  return {std::move(groups), std::move(metrics), core_types};
}

}  // namespace forge_stat::session
