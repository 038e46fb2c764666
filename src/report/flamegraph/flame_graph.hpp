#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "report/byte_output.hpp"
#include "result/diagnostic.hpp"
#include "result/profile.hpp"

namespace forge_stat::report {

struct CommandProfile {
  std::string command;
  const Profile* profile = nullptr;
  // The paths under which the baseline has its objects, so that ./old and ./new share functions.
  std::map<std::string, std::string> baseline_objects{};
};

// The stacks of one command, or of a baseline and the commands that are compared with it.
struct FlameGraph {
  struct Totals {
    std::uint64_t weight = 0;
    std::uint64_t samples = 0;
    std::size_t runs = 1;
  };
  using Frames = std::vector<std::uint32_t>;  // Positions in `functions`, outermost first.
  // Totals and weights are summed over the runs, and there is one for each command.
  struct Event {
    std::string name;
    std::string unit;
    std::vector<Totals> totals;
    std::map<Frames, std::vector<std::uint64_t>> stacks;

    // For formats that have no number of runs. An interrupted comparison leaves them unequal.
    [[nodiscard]] std::uint64_t over_equal_runs(std::uint64_t weight, std::size_t command) const;
  };

  std::vector<std::string> commands;
  std::vector<ProfiledFunction> functions;
  std::vector<Event> events;  // Those that every command has.
};

FlameGraph flame_graph_of(std::span<const CommandProfile> profiles);

// What a page shows beside the graph.
struct FlameGraphTexts {
  std::string title;
  std::string reports;
  Diagnostics diagnostics;
};

void write_flame_graph_page(const FlameGraph& graph, const FlameGraphTexts& texts,
                            const ByteOutput& output);

// The first event only, with a column of weights for each command.
void write_folded_stacks(const FlameGraph& graph, const ByteOutput& output);

// pprof's profile.proto, uncompressed. Of two commands, the first is marked as the base.
void write_pprof(const FlameGraph& graph, const ByteOutput& output);

}  // namespace forge_stat::report
