#include "report/flamegraph/flame_graph.hpp"

#include <algorithm>

namespace forge_stat::report {

std::uint64_t FlameGraph::Event::over_equal_runs(std::uint64_t weight, std::size_t command) const {
  const std::size_t fewest = std::ranges::min(totals, {}, &Totals::runs).runs;
  const std::size_t runs = totals[command].runs;
  return weight / runs * fewest + (weight % runs * fewest + runs - 1) / runs;
}

FlameGraph flame_graph_of(std::span<const CommandProfile> profiles) {
  FlameGraph graph;
  for (const EventProfile& event : profiles.front().profile->events) {
    graph.events.push_back({event.event, event.unit, {}, {}});
  }
  std::map<std::pair<std::string, std::string>, std::uint32_t> positions;
  for (const auto& [command, profile, baseline_objects] : profiles) {
    const std::size_t column = graph.commands.size();
    graph.commands.push_back(command);
    std::vector<std::uint32_t> position_of;
    for (const ProfiledFunction& function : profile->functions) {
      const auto moved = baseline_objects.find(function.object);
      const auto [entry, added] = positions.try_emplace(
          {function.name, moved == baseline_objects.end() ? function.object : moved->second},
          static_cast<std::uint32_t>(graph.functions.size()));
      if (added) graph.functions.push_back(function);
      position_of.push_back(entry->second);
    }
    for (FlameGraph::Event& event : graph.events) {
      const auto own = std::ranges::find(profile->events, event.name, &EventProfile::event);
      if (own == profile->events.end()) continue;
      event.totals.push_back(
          {own->total, own->samples, std::max<std::size_t>(own->self_by_run.size(), 1)});
      for (const ProfiledStack& stack : own->stacks) {
        FlameGraph::Frames frames = stack.frames;
        for (std::uint32_t& frame : frames) frame = position_of.at(frame);
        event.stacks.try_emplace(std::move(frames), profiles.size()).first->second[column] +=
            stack.weight;
      }
    }
  }
  std::erase_if(graph.events, [&](const FlameGraph::Event& event) {
    return event.totals.size() != profiles.size();
  });
  return graph;
}

}  // namespace forge_stat::report
