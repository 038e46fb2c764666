#include "report/flamegraph/flame_graph_file.hpp"

#include "base/escape.hpp"
#include "base/format.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::report {
namespace {

constexpr Code<std::string> kFoldedOneEvent{
    "folded_one_event", Severity::note,
    "folded stacks hold one event, so only {} was written: .html and .pb.gz hold them all"};

}  // namespace

Flag flame_graph_flag(std::optional<std::string>& path) {
  const auto set_path = [&path](const FlagUse& use) {
    const std::string_view name = use.value;
    if (!name.ends_with(".html") && !name.ends_with(".folded") && !name.ends_with(".pb.gz"))
      throw use.invalid("a name ending in .html, .folded or .pb.gz");
    path = name;
  };
  return {"flamegraph", 0,    "FILE", "draw the profile: .html, .folded, or .pb.gz for pprof",
          set_path,     kOurs};
}

FlameGraphFile::FlameGraphFile(const std::string& path, std::size_t commands)
    : path_(path), file_(path) {
  if (commands > 2 && !path.ends_with(".html")) {
    throw Error(fmt::format("{} can hold the difference of two commands, not {}: use .html",
                            quote(path), commands));
  }
}

Diagnostics FlameGraphFile::write(const std::vector<CommandProfile>& profiles,
                                  const FlameGraphTexts& texts) {
  for (const CommandProfile& each : profiles) {
    if (each.profile != nullptr) continue;
    throw Error(
        fmt::format("cannot draw {}: {} has no profile", quote(path_), quote(each.command)));
  }
  const FlameGraph graph = flame_graph_of(profiles);
  Diagnostics notes;
  if (path_.ends_with(".html")) {
    write_flame_graph_page(graph, texts, file_.output());
  } else if (path_.ends_with(".folded")) {
    write_folded_stacks(graph, file_.output());
    if (graph.events.size() > 1) notes.push_back(kFoldedOneEvent(quote(graph.events[0].name)));
  } else {
    write_pprof(graph, file_.output());
  }
  file_.commit();
  return notes;
}

}  // namespace forge_stat::report
