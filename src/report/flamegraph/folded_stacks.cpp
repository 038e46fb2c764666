#include <algorithm>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "report/flamegraph/flame_graph.hpp"

namespace forge_stat::report {
namespace {

// The format has no quoting, and no place for an object but the name.
std::string folded_name(const ProfiledFunction& function) {
  std::string name = function.name;
  if (name == "[unknown]" && name != function.object && !function.object.empty()) {
    name.append(" in ").append(file_name_of(function.object));
  }
  std::ranges::replace(name, ';', ':');
  return printable(name);
}

}  // namespace

void write_folded_stacks(const FlameGraph& graph, const ByteOutput& output) {
  if (graph.events.empty()) return;
  std::vector<std::string> names;
  for (const ProfiledFunction& function : graph.functions) names.push_back(folded_name(function));
  const FlameGraph::Event& event = graph.events.front();
  for (const auto& [frames, weights] : event.stacks) {
    std::string line;
    for (const std::uint32_t frame : frames) line.append(names[frame]).push_back(';');
    line.pop_back();
    for (std::size_t command = 0; command < weights.size(); ++command) {
      line += fmt::format(" {}", event.over_equal_runs(weights[command], command));
    }
    output(line + '\n');
  }
}

}  // namespace forge_stat::report
