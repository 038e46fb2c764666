#include "events/resolver.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "events/bad_text.hpp"
#include "events/defaults.hpp"
#include "events/lookup.hpp"
#include "events/terms.hpp"

namespace forge_stat::impl {

struct Resolver::Sources {
  struct Request {
    std::string_view filter;
    bool pfm_only = false;
  };

  Sources(const Roots& roots, ResolveOptions chosen)
      : options(std::move(chosen)), lookup(roots, options.cpu_type) {}

  std::vector<EventGroup> resolve(std::string_view text, Request request) {
    try {
      const std::vector<GroupSpec> specs = parse_events(text);
      std::vector<EventGroup> groups;
      std::size_t room = kMaxEvents;
      for (const GroupSpec& spec : specs) {
        const std::string_view filter = &spec == &specs.back() ? request.filter : "";
        std::vector<Event> events = members(spec, {filter, request.pfm_only}, room);
        if (spec.bracketed) {
          groups.push_back({std::move(events)});
          continue;
        }
        for (Event& event : events) groups.emplace_back().members.push_back(std::move(event));
      }
      return groups;
    } catch (const BadText& bad) {
      throw located(text, bad);
    }
  }

  std::vector<Event> members(const GroupSpec& group, Request request, std::size_t& room) {
    std::vector<Event> events;
    bool has_tracepoint = false;
    for (const EventSpec& spec : group.members) {
      Meaning meaning = request.pfm_only ? lookup.find_in_pfm(spec) : lookup.find(spec);
      if (meaning.events.size() > room) {
        throw BadText(spec.text, fmt::format("more than {} events", kMaxEvents));
      }
      room -= meaning.events.size();
      has_tracepoint |= meaning.is_tracepoint;
      const Modifiers modifiers = completed(meaning.modifiers, group);
      for (Event& event : meaning.events) {
        modifiers.apply_to(event);
        apply_rate(spec.terms, event);
        if (meaning.is_tracepoint) event.filter = request.filter;
        events.push_back(std::move(event));
      }
    }
    if (!request.filter.empty() && !has_tracepoint) {
      throw BadText(group.text, "a filter applies only to tracepoints",
                    "put --filter right after the -e or --trace that ends in one");
    }
    return events;
  }

  [[nodiscard]] Modifiers completed(Modifiers own, const GroupSpec& group) const {
    own.add(group.modifiers);
    if (!own.chooses_levels()) {
      own.user = options.all_user;
      own.kernel = options.all_kernel;
    }
    return own;
  }

  ResolveOptions options;
  Lookup lookup;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Resolver::Resolver(Roots roots, ResolveOptions options)
    : sources_(std::make_unique<Sources>(roots, std::move(options))) {}

Resolver::~Resolver() = default;

std::vector<EventGroup> Resolver::resolve(std::string_view text, std::string_view filter) {
  return sources_->resolve(text, {.filter = filter});
}

std::vector<EventGroup> Resolver::resolve_pfm(std::string_view text) {
  return sources_->resolve(text, {.pfm_only = true});
}

std::vector<EventGroup> Resolver::defaults(bool counts_cpus) {
  return resolve(default_events(counts_cpus, sources_->lookup.pmu_events().chosen_cores()));
}

std::vector<EventGroup> Resolver::detailed(int level) {
  return level > 0 ? resolve(detailed_events(level)) : std::vector<EventGroup>();
}

std::size_t Resolver::core_types_among(const std::vector<EventGroup>& groups) {
  for (const EventGroup& group : groups) {
    for (const Event& event : group.members) {
      if (!event.encodings.empty() && event.encodings.front().kind == PmuKind::hybrid_core) {
        return core_types();
      }
    }
  }
  return 1;
}

std::size_t Resolver::core_types() {
  Pmus& pmus = sources_->lookup.pmu_events().pmus();
  if (!pmus.is_hybrid()) return 1;
  const auto cores = pmus.cores();
  const auto is_online = [](const Pmu* core) { return !core->is_offline(); };
  return std::max<std::size_t>(1, std::count_if(cores.begin(), cores.end(), is_online));
}

}  // namespace forge_stat::impl
