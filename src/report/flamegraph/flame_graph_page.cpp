#include <algorithm>
#include <utility>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/flamegraph/flame_graph.hpp"
#include "report/json.hpp"
#include "report/page/page.hpp"

namespace forge_stat::report {
namespace {

// viewer/data.js describes this, and the stacks.
Json describe_flame_graph(const FlameGraph& graph, const FlameGraphTexts& texts) {
  const auto function = [](const ProfiledFunction& each) {
    const std::string line = each.line > 0 ? fmt::format(":{}", each.line) : "";
    return Json::array({printable(each.name), printable(each.object),
                        each.file.empty() ? "" : printable(each.file) + line});
  };
  const auto totals = [](const FlameGraph::Totals& each) {
    return Json::object({{"weight", each.weight}, {"samples", each.samples}, {"runs", each.runs}});
  };
  const auto event = [&](const FlameGraph::Event& each) {
    return Json::object({{"name", printable(each.name)},
                         {"unit", printable(each.unit)},
                         {"totals", json_array(each.totals, totals)}});
  };
  return Json::object({{"commands", json_array(graph.commands, printable)},
                       {"functions", json_array(graph.functions, function)},
                       {"events", json_array(graph.events, event)},
                       {"notes", page_notes(texts.diagnostics)}});
}

// The stacks are sorted, so each shares most of its frames with the one before.
void write_page_stacks(const FlameGraph::Event& event, const ByteOutput& output) {
  std::span<const std::uint32_t> before;
  std::string_view separator;
  for (const auto& [frames, weights] : event.stacks) {
    const auto first_own = std::ranges::mismatch(frames, before).in1;
    std::string numbers = fmt::format("{}{},{}", std::exchange(separator, ",\n"),
                                      first_own - frames.begin(), frames.end() - first_own);
    for (auto frame = first_own; frame != frames.end(); ++frame) {
      numbers += fmt::format(",{}", *frame);
    }
    for (const std::uint64_t weight : weights) numbers += fmt::format(",{}", weight);
    output(numbers);
    before = frames;
  }
}

}  // namespace

void write_flame_graph_page(const FlameGraph& graph, const FlameGraphTexts& texts,
                            const ByteOutput& output) {
  write_page(flame_graph_page(), texts.title, output, [&](std::string_view field) {
    if (field == "reports") output(page_text(texts.reports + note_lines(texts.diagnostics)));
    if (field == "profile") output(page_json(describe_flame_graph(graph, texts)));
    if (field != "stacks") return;
    for (const FlameGraph::Event& event : graph.events) {
      output(&event == graph.events.data() ? "[" : ",[");
      write_page_stacks(event, output);
      output("]");
    }
  });
}

}  // namespace forge_stat::report
