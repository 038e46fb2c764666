#include "trace/import/ftrace_text/text_gaps.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "base/cpu_set.hpp"
#include "trace/import/ftrace_text/ftrace_line.hpp"
#include "trace/import/line_reader.hpp"

namespace forge_stat::trace {

std::vector<FtraceGapEdge> find_ftrace_gaps(PeekSource& text) {
  struct Cpu {
    std::uint64_t last_line = 0;
    bool in_gap = false;
  };
  std::map<std::pair<std::int32_t, std::string>, Cpu> cpus;  // By number and instance.
  std::vector<FtraceGapEdge> edges;
  const auto begin_gap = [&](std::int32_t number, Cpu& cpu) {
    if (!std::exchange(cpu.in_gap, true)) edges.push_back({cpu.last_line + 1, number, true});
  };
  bool overwritten = false;  // `trace` does not say on which CPUs.
  LineReader lines(text);
  while (const auto line = lines.next()) {
    if (const auto event = parse_ftrace_line(*line)) {
      if (event->cpu > CpuSet::kMaxCpu) break;  // The reader refuses it.
      if (line->starts_with('#')) continue;
      Cpu& cpu = cpus[{event->cpu, std::string(event->instance)}];
      if (overwritten && cpu.last_line == 0) begin_gap(event->cpu, cpu);
      if (std::exchange(cpu.in_gap, false)) edges.push_back({lines.number(), event->cpu, false});
      cpu.last_line = lines.number();
    } else if (const auto loss = parse_ftrace_loss(*line)) {
      if (loss->cpu > CpuSet::kMaxCpu) break;
      begin_gap(loss->cpu, cpus[{loss->cpu, std::string(loss->instance)}]);
    } else if (parse_ftrace_entries(*line).value_or(FtraceEntries()).overwritten > 0) {
      overwritten = true;
    }
  }
  std::ranges::sort(edges, [](const FtraceGapEdge& a, const FtraceGapEdge& b) {
    return std::tie(a.before_line, b.begins, a.cpu) < std::tie(b.before_line, a.begins, b.cpu);
  });
  return edges;
}

}  // namespace forge_stat::trace
