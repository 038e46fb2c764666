#include "metrics/topdown.hpp"

#include <algorithm>
#include <array>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "metrics/topdown_formulas.hpp"
#include "result/codes.hpp"
#include "result/table.hpp"

namespace forge_stat::metrics {
namespace {

struct KnownNode {
  std::string_view names;  // What the vendors call it.
  double limit;
  std::string_view meaning;
};

constexpr double kLimitOfOthers = 10;

constexpr auto kKnownNodes = std::to_array<KnownNode>({
    {"retiring", 70, "The core is busy with useful work; to go faster, run fewer instructions."},
    {"bad_speculation", 15,
     "The core throws work away after guessing wrongly, mostly at branches."},
    {"frontend_bound", 15, "The core waits for instructions to be fetched and decoded."},
    {"backend_bound", 20, "Instructions wait for data from memory, or for each other's results."},
    {"smt_contention", 20, "The core's other thread takes the slots that this one could use."},
    {"light_operations retiring_fastpath retiring_from_fastpath", 60,
     "Simple instructions run at full speed; do less work, or use vectors."},
    {"heavy_operations retiring_microcode retiring_from_microcode", 10,
     "Complex instructions, such as string moves and gathers, each take many slots."},
    {"branch_mispredicts bad_speculation_mispredicts bad_speculation_from_mispredicts", 10,
     "Branches are hard to predict; make them regular, or compute without them."},
    {"machine_clears bad_speculation_pipeline_restarts bad_speculation_from_pipeline_restarts", 10,
     "The pipeline restarts, as when threads race for memory or code is modified."},
    {"fetch_latency ifetch_latency frontend_bound_latency frontend_bound_by_latency "
     "frontend_bound_memory",
     10, "Instructions arrive late; the hot code is too large or too scattered for the caches."},
    {"fetch_bandwidth ifetch_bandwidth frontend_bound_bandwidth frontend_bound_by_bandwidth "
     "frontend_bound_cpu",
     10, "Instructions arrive too few at a time, as in code with many taken branches."},
    {"memory_bound backend_bound_memory backend_bound_by_memory", 20,
     "Instructions wait for loads and stores; use less data, or keep it closer together."},
    {"core_bound backend_bound_cpu backend_bound_by_cpu", 10,
     "Instructions wait for each other or for a unit; shorten long chains, and avoid division."},
    {"resource_bound", 20, "The core's queues are full, most often of loads that wait for memory."},
    {"l1_bound", 10, "Loads stall though they hit the first cache, as after a TLB miss or a lock."},
    {"l2_bound", 10, "Loads wait for the second-level cache; the data does not fit in the first."},
    {"l3_bound", 10, "Loads wait for the shared cache, or for data that another core holds."},
    {"dram_bound", 10,
     "Loads miss every cache and wait for memory; use less data, or prefetch it."},
    {"store_bound", 10,
     "Stores wait for their cache lines, as when threads write to the same one."},
    {"divider", 10, "Divisions and square roots keep the divider busy."},
    {"ports_utilization", 10,
     "Few instructions can run at once, since they depend on each other or need the same unit."},
});

const KnownNode* known_node(const VendorMetric& node) {
  const std::string_view name = topdown_name(node.entry.name);
  const auto* const found = std::ranges::find_if(kKnownNodes, [&](const KnownNode& known) {
    return known.names.find(name) != name.npos && std::ranges::count(words(known.names), name) > 0;
  });
  return found != kKnownNodes.end() ? found : nullptr;
}

int depth_of(const std::vector<VendorMetric>& nodes) {
  int depth = 0;
  for (const VendorMetric& node : nodes) depth = std::max(depth, node.level());
  return depth;
}

std::vector<VendorMetric> nodes_in_tables(MachineFacts& facts, int deepest) {
  std::vector<VendorMetric> nodes;
  for (const char* stem : {"TopdownL", "PipelineL"}) {
    for (int level = 1; level <= deepest; ++level) {
      for (VendorMetric& node : metrics_in_group(facts, fmt::format("{}{}", stem, level))) {
        if (node.level() == level) nodes.push_back(std::move(node));
      }
    }
  }
  return nodes;
}

// Chooses a tree for each core PMU.
class TreeChooser {
 public:
  TreeChooser(MachineFacts& facts, int level, Diagnostics& diagnostics)
      : facts_(facts),
        level_(level),
        diagnostics_(diagnostics),
        in_tables_(nodes_in_tables(facts, level)) {}

  // Returns why there is none, or nothing.
  std::string add_tree(const events::Pmu& core, std::vector<VendorMetric>& nodes) {
    std::vector<VendorMetric> tree = in_tables_;
    std::erase_if(tree, [&](const VendorMetric& node) { return node.core != &core; });
    OwnTree own = own_tree(facts_, core);
    std::erase_if(own.nodes, [&](const VendorMetric& node) { return node.level() > level_; });
    if (depth_of(own.nodes) + (own.suits_better ? 1 : 0) > depth_of(tree)) {
      tree = std::move(own.nodes);
      if (own.in_cycles) diagnostics_.push_back(kTopdownInCycles({core.name}));
    }
    tables::Tables& tables = facts_.resolver().tables();
    const bool has_table = tables.model(core.cpus) != nullptr;
    if (tree.empty()) {
      const std::string& cpu = tables.cpu(core.cpus).text;
      std::string why =
          fmt::format("on {}, {}", cpu.empty() ? "this CPU" : quote(cpu), own.why_none);
      if (has_table) return why + ", and its table has no top-down metrics";
      if (cpu.empty()) return why;
      return why + "\n  its vendor's table may have formulas, but " +
             tables.why_no_model(core.cpus);
    }
    const int depth = depth_of(tree);
    if (depth < level_) {
      if (own.tables_go_deeper && !has_table) {
        throw Error(fmt::format("--td-level {}: our own formulas for {} end at level {}, and {}",
                                level_, quote(core.name), depth, tables.why_no_model(core.cpus)));
      }
      diagnostics_.push_back(kTopdownShallow({core.name}, depth));
    }
    nodes.insert(nodes.end(), tree.begin(), tree.end());
    return "";
  }

 private:
  MachineFacts& facts_;
  int level_;
  Diagnostics& diagnostics_;
  std::vector<VendorMetric> in_tables_;
};

}  // namespace

std::vector<VendorMetric> topdown_nodes(MachineFacts& facts, int level, Diagnostics& diagnostics) {
  const std::vector<const events::Pmu*> cores = facts.chosen_cores();
  std::string why(facts.resolver().pmus().cores().empty()
                      ? events::kNoCorePmu
                      : "no CPU of the chosen type is being counted");
  std::vector<VendorMetric> nodes;
  if (!cores.empty()) {
    TreeChooser chooser(facts, level, diagnostics);
    for (const events::Pmu* core : cores) {
      why = chooser.add_tree(*core, nodes);
      if (!why.empty())
        diagnostics.push_back(kTopdownLeftOut({core->name}, why.substr(0, why.find('\n'))));
    }
  }
  if (nodes.empty()) throw Error("--topdown is not supported here: " + why);
  return nodes;
}

std::vector<VendorMetric> free_topdown_nodes(MachineFacts& facts) {
  std::vector<VendorMetric> nodes;
  for (const events::Pmu* core : facts.chosen_cores()) {
    for (VendorMetric& node : free_tree(*core).nodes) nodes.push_back(std::move(node));
  }
  return nodes;
}

double usual_limit(const VendorMetric& node) {
  const KnownNode* const known = known_node(node);
  return known != nullptr ? known->limit : kLimitOfOthers;
}

std::string meaning_of(const VendorMetric& node) {
  if (const KnownNode* const known = known_node(node)) return std::string(known->meaning);
  constexpr std::size_t kLongest = 200;
  const std::string& text = node.entry.brief.empty() ? node.entry.description : node.entry.brief;
  std::string sentence;
  for (const std::string_view word : words(text)) {
    if (sentence.size() + word.size() > kLongest) return sentence + " ...";
    sentence.append(sentence.empty() ? "" : " ").append(word);
    if (word.ends_with('.') && word.find('.') + 1 == word.size()) return sentence;  // Not "e.g."
  }
  return sentence.empty() ? "" : sentence + ".";
}

}  // namespace forge_stat::metrics
