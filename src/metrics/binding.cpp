#include "metrics/binding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "forge_stat/error.hpp"

namespace forge_stat::metrics {
namespace {

using Groups = std::vector<events::EventGroup>;

// A name alone does not tell: it leaves out the modifiers of its group.
bool counts_the_same(const events::Event& one, const events::Event& other) {
  using Bytes = std::array<char, sizeof(perf_event_attr)>;
  const auto attr = [](const events::Encoding& each) { return std::bit_cast<Bytes>(each.attr); };
  return one.name == other.name && one.filter == other.filter && one.cgroup == other.cgroup &&
         std::ranges::equal(one.encodings, other.encodings, {}, attr, attr);
}

// Where each of `wanted` stands among all events, if one group already holds them all.
std::optional<std::vector<std::size_t>> find_together(const Groups& groups,
                                                      const events::EventGroup& wanted) {
  std::size_t first = 0;
  for (const auto& [members] : groups) {
    std::vector<std::size_t> found;
    for (const events::Event& event : wanted.members) {
      const auto same = std::ranges::find_if(
          members, [&](const events::Event& other) { return counts_the_same(event, other); });
      if (same != members.end()) found.push_back(first + (same - members.begin()));
    }
    if (found.size() == wanted.members.size()) return found;
    first += members.size();
  }
  return std::nullopt;
}

// A metric's events are counted as one group, so that they see the same moments.
BoundMetric bind_metric(MetricDefinition definition, events::Resolver& resolver, Groups& groups) {
  BoundMetric bound{std::move(definition)};
  events::EventGroup together;
  for (const std::string& name : bound.definition.formula.events()) {
    std::vector<std::size_t>& operand = bound.operands.emplace_back();
    Groups matches = resolver.resolve(name);
    for (events::Event* event : events_in(matches)) {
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

}  // namespace

std::vector<events::Event*> events_in(Groups& groups) {
  std::vector<events::Event*> events;
  for (events::EventGroup& group : groups) {
    for (events::Event& event : group.members) events.push_back(&event);
  }
  return events;
}

void bind_metrics(std::string_view text, events::Resolver& resolver, Groups& groups,
                  std::vector<BoundMetric>& metrics) {
  const auto is_event = [&](std::string_view name) { return resolver.try_resolve(name).has_value(); };
  for (MetricDefinition& definition : parse_metrics(text, is_event)) {
    metrics.push_back(bind_metric(std::move(definition), resolver, groups));
  }
}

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

}  // namespace forge_stat::metrics
