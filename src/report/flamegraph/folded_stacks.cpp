#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/flamegraph/flame_graph.hpp"

namespace forge_stat::report {
namespace {

// The format has no quoting, and no place for an object but the name.
std::string folded_name(const ProfiledFunction& function) {
  std::string name = function.name;
  if (name == "[unknown]" && name != function.object && !function.object.empty()) {
    name += " in " + function.object.substr(function.object.rfind('/') + 1);
  }
  std::ranges::replace(name, ';', ':');
  return printable(name);
}

}  // namespace

void write_folded_stacks(const FlameGraph& graph, const ByteOutput& output) {
  if (graph.events.empty()) return;
  std::vector<std::string> names;
  for (const ProfiledFunction& function : graph.functions) names.push_back(folded_name(function));
  for (const auto& [frames, weights] : graph.events.front().stacks) {
    std::string line;
    for (const std::uint32_t frame : frames) line.append(names[frame]).push_back(';');
    line.pop_back();
    for (const std::uint64_t weight : weights) line += fmt::format(" {}", weight);
    output(line + '\n');
  }
}

}  // namespace forge_stat::report
