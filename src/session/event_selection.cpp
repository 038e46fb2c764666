#include "session/event_selection.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "kernel/cgroup.hpp"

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

EventSelection select_events(const Spec& spec, const attach::Target& target,
                             const kernel::Machine& machine) {
  using Kind = EventArgument::Kind;
  const EventOptions& options = spec.events;
  const Roots& roots = machine.roots;
  events::Resolver resolver(roots, options.resolve);
  metrics::MachineFacts facts(roots, resolver,
                              {target, options.resolve.cpu_type, options.names_cgroups()});
  EventSelection selection;
  Groups& groups = selection.groups;
  metrics::Binder binder(machine, facts, options.metrics, selection);
  if (options.topdown_level > 0) {
    binder.add_topdown(options.topdown_level);
  } else if (!options.names_counted_events() && !options.none) {
    groups = resolver.defaults(target.counts_cpus());
    if (spec.derived_columns == DerivedColumns::usual && !spec.regions.wanted)
      binder.add_default_topdown();
  }

  std::size_t with_cgroup = 0;
  for (const EventArgument& argument : options.arguments) {
    if (argument.kind == Kind::events) {
      append(groups, resolver.resolve(argument.text, argument.filter));
    } else if (argument.kind == Kind::pfm_events) {
      append(groups, resolver.resolve_pfm(argument.text));
    } else if (argument.kind == Kind::metrics) {
      binder.add(argument.text);
    } else if (argument.kind == Kind::cgroups) {
      // Nobody can know the order of packed events, so only a lone name reaches them.
      if (argument.text.find(',') == std::string::npos) binder.pack(spec.repeat.in_passes);
      const std::vector<events::Event*> events = metrics::events_in(groups);
      assign_cgroups(argument.text, std::span(events).subspan(with_cgroup), roots);
      with_cgroup = events.size();
    }
  }
  binder.pack(spec.repeat.in_passes);
  if (options.shows_topdown_counts && options.topdown_level > 0) selection.for_topdown.clear();
  if (options.detail > 0) append(groups, resolver.detailed(options.detail));
  if (options.each_cgroup) {
    const std::size_t stride = metrics::events_in(groups).size();
    groups = for_each_cgroup(*options.each_cgroup, std::move(groups), roots);
    selection.repeat(stride);
  }
  selection.core_types = resolver.core_types_among(groups);
  return selection;
}

}  // namespace forge_stat::session
