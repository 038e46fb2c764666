// A pipeline has a fixed number of slots in each cycle. Each of these formulas says what share of
// them went one way. The metrics have the names and the units that the vendor gives them.

#include "metrics/topdown_formulas.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::metrics {
namespace {

// Writes metrics as a table would have them.
class TreeWriter {
 public:
  TreeWriter(const events::Pmu& core, std::string_view prefix, std::string_view unit)
      : core_(core), prefix_(prefix), unit_(unit) {}

  // These three give a name for formulas to use.
  void term(std::string_view name, std::string formula) {
    entries_.push_back({.name = std::string(name), .formula = std::move(formula)});
  }
  void alias(std::string_view name, std::string_view in_sysfs) {
    const bool hybrid = core_.kind == events::PmuKind::hybrid_core;
    term(name,
         hybrid ? fmt::format("'{}/{}/'", core_.name, in_sysfs) : fmt::format("'{}'", in_sysfs));
  }
  void event(std::string_view name, std::string_view terms, std::string_view row) {
    term(name, fmt::format("'{}/{},name={}/'", core_.name, terms, row));
  }

  void top(std::string_view name, std::string formula) {
    node(name, std::move(formula), {"TopdownL1"});
  }
  void below(std::string_view parent, std::string_view name, std::string formula) {
    node(name, std::move(formula), {"TopdownL2", fmt::format("{}{}_group", prefix_, parent)});
  }
  // Two children, of which the second is what the first leaves.
  void divide(std::string_view parent, std::string_view name, std::string formula,
              std::string_view rest) {
    below(parent, name, std::move(formula));
    below(parent, rest, fmt::format("max({0}{1} - {0}{2}, 0)", prefix_, parent, name));
  }

  OwnTree finish(OwnTree tree = {}) {
    const auto all = std::make_shared<const std::vector<tables::TableMetric>>(std::move(entries_));
    for (const tables::TableMetric& entry : *all) {
      if (!entry.groups.empty()) tree.nodes.push_back({entry, nullptr, all, &core_});
    }
    return tree;
  }

 private:
  void node(std::string_view name, std::string formula, std::vector<std::string> groups) {
    term(fmt::format("{}{}", prefix_, name), std::move(formula));
    entries_.back().groups = std::move(groups);
    entries_.back().scale = {100, std::string(unit_)};
  }

  const events::Pmu& core_;
  std::string_view prefix_;
  std::string_view unit_;
  std::vector<tables::TableMetric> entries_;
};

bool lists_all(const events::Pmu& core, std::initializer_list<std::string_view> aliases) {
  return std::ranges::all_of(
      aliases, [&](auto alias) { return std::ranges::count(core.alias_names(), alias) > 0; });
}

bool is_one_of(unsigned value, std::initializer_list<unsigned> values) {
  return std::ranges::count(values, value) > 0;
}

OwnTree no_tree(std::string why) { return {.why_none = std::move(why)}; }

// Ice Lake and later big cores sort the slots themselves.
OwnTree intel_big_core(const events::Pmu& core) {
  TreeWriter tree(core, "tma_", "%");
  tree.alias("retired", "topdown-retiring");
  tree.alias("wasted", "topdown-bad-spec");
  tree.alias("starved", "topdown-fe-bound");
  tree.alias("blocked", "topdown-be-bound");
  tree.term("all_slots", "retired + wasted + starved + blocked");
  tree.top("retiring", "retired / all_slots");
  tree.top("bad_speculation", "wasted / all_slots");
  tree.top("frontend_bound", "starved / all_slots");
  tree.top("backend_bound", "blocked / all_slots");
  if (lists_all(core, {"topdown-heavy-ops", "topdown-br-mispredict", "topdown-fetch-lat",
                       "topdown-mem-bound"})) {
    tree.alias("heavy", "topdown-heavy-ops");
    tree.alias("mispredicted", "topdown-br-mispredict");
    tree.alias("unfetched", "topdown-fetch-lat");
    tree.alias("on_memory", "topdown-mem-bound");
    tree.divide("retiring", "heavy_operations", "heavy / all_slots", "light_operations");
    tree.divide("bad_speculation", "branch_mispredicts", "mispredicted / all_slots",
                "machine_clears");
    tree.divide("frontend_bound", "fetch_latency", "unfetched / all_slots", "fetch_bandwidth");
    tree.divide("backend_bound", "memory_bound", "on_memory / all_slots", "core_bound");
  }
  return tree.finish({.tables_go_deeper = true});
}

// The small cores count each kind of slot on a general counter.
OwnTree intel_small_core(const events::Pmu& core, const tables::CpuId& cpu) {
  const bool gracemont =
      cpu.family == 6 && is_one_of(cpu.model, {0x97, 0x9a, 0xb7, 0xba, 0xbe, 0xbf});
  const bool crestmont = core.alias("topdown-retiring")->terms.starts_with("event=0x72");
  TreeWriter tree(core, "tma_", "%");
  tree.alias("retired", "topdown-retiring");
  tree.alias("starved", "topdown-fe-bound");
  tree.alias("blocked", "topdown-be-bound");
  if (gracemont) {
    // Intel does not use its count of wasted slots either.
    tree.alias("clocks", "cpu-cycles");
    tree.term("all_slots", "5 * clocks");
    tree.term("wasted", "all_slots - retired - starved - blocked");
  } else {
    if (lists_all(core, {"topdown-bad-spec"})) {
      tree.alias("wasted", "topdown-bad-spec");
    } else {
      tree.event("wasted", "event=0x73", "topdown_bad_speculation.all");
    }
    tree.term("all_slots", "retired + wasted + starved + blocked");
  }
  tree.top("retiring", "retired / all_slots");
  tree.top("bad_speculation", "wasted / all_slots");
  tree.top("frontend_bound", "starved / all_slots");
  tree.top("backend_bound", "blocked / all_slots");
  if (gracemont || crestmont) {
    tree.event("mispredicted", "event=0x73,umask=0x4", "topdown_bad_speculation.mispredict");
    tree.event("cleared", "event=0x73,umask=0x3", "topdown_bad_speculation.machine_clears");
    tree.event("unfetched", "event=0x71,umask=0x72", "topdown_fe_bound.frontend_latency");
    tree.event("undecoded", "event=0x71,umask=0x8d", "topdown_fe_bound.frontend_bandwidth");
    tree.event("restricted", "event=0x74,umask=0x1", "topdown_be_bound.alloc_restrictions");
    tree.below("bad_speculation", "branch_mispredicts", "mispredicted / all_slots");
    tree.below("bad_speculation", "machine_clears", "cleared / all_slots");
    tree.below("frontend_bound", "ifetch_latency", "unfetched / all_slots");
    tree.below("frontend_bound", "ifetch_bandwidth", "undecoded / all_slots");
    tree.divide("backend_bound", "core_bound", "restricted / all_slots", "resource_bound");
  }
  return tree.finish({.tables_go_deeper = true});
}

// A core has four slots a cycle, which its two threads share.
OwnTree skylake(const events::Pmu& core, MachineFacts& facts) {
  TreeWriter tree(core, "tma_", "%");
  tree.event("issued", "event=0x0e,umask=0x1", "uops_issued.any");
  tree.event("retired", "event=0xc2,umask=0x2", "uops_retired.retire_slots");
  tree.event("starved", "event=0x9c,umask=0x1", "idq_uops_not_delivered.core");
  const bool shared = facts.smt_is_on();
  // Events with `any` count for both threads, and need the privilege of counting whole CPUs.
  const bool both_threads = shared && facts.counts_whole_cores() && !facts.target().per_location;
  if (both_threads) {
    tree.event("clocks", "event=0x3c,any=1", "cpu_clk_unhalted.thread_any");
    tree.event("recovering", "event=0x0d,umask=0x1,any=1", "int_misc.recovery_cycles_any");
    tree.term("all_slots", "2 * clocks");
    tree.term("lost", "2 * recovering");
  } else {
    tree.event("clocks", "event=0x3c", "cpu_clk_unhalted.thread");
    tree.event("recovering", "event=0x0d,umask=0x1", "int_misc.recovery_cycles");
    tree.event("alone", "event=0x3c,umask=0x2", "cpu_clk_unhalted.one_thread_active");
    tree.event("awake", "event=0x3c,umask=0x1", "cpu_clk_unhalted.ref_xclk");
    tree.term("all_slots", shared ? "clocks * (2 + 2 * alone / awake)" : "4 * clocks");
    tree.term("lost", "4 * recovering");
  }
  tree.top("retiring", "retired / all_slots");
  tree.top("bad_speculation", "(issued - retired + lost) / all_slots");
  tree.top("frontend_bound", "starved / all_slots");
  tree.top("backend_bound", "1 - (issued + lost + starved) / all_slots");
  return tree.finish({.tables_go_deeper = true, .suits_better = shared && !both_threads});
}

OwnTree intel_tree(const events::Pmu& core, const tables::CpuId& cpu, MachineFacts& facts) {
  if (lists_all(core, {"topdown-retiring", "topdown-fe-bound", "topdown-be-bound"}))
    return intel_small_core(core, cpu);
  if (cpu.family == 6 && is_one_of(cpu.model, {0x4e, 0x55, 0x5e, 0x66, 0x8e, 0x9e, 0xa5, 0xa6}))
    return skylake(core, facts);
  constexpr unsigned kFirstIceLake = 0x6a;
  return no_tree(cpu.family == 6 && cpu.model < kFirstIceLake
                     ? "our formulas for Intel's CPUs begin with Skylake"
                     : "its PMU lists no topdown events, which most hypervisors hide");
}

OwnTree zen(const events::Pmu& core, int generation) {
  const bool fifth = generation == 5;
  const int width = fifth ? 8 : 6;
  TreeWriter tree(core, "", fifth ? "%slots" : "%");
  tree.event("clocks", "event=0x76", "ls_not_halted_cyc");
  tree.event("retired", "event=0xc1", "ex_ret_ops");
  tree.event("dispatched", "event=0xaa,umask=0x7", "de_src_op_disp.all");
  tree.event("starved", "event=0x1a0,umask=0x1", "de_no_dispatch_per_slot.no_ops_from_frontend");
  tree.event("blocked", "event=0x1a0,umask=0x1e", "de_no_dispatch_per_slot.backend_stalls");
  tree.event("yielded", "event=0x1a0,umask=0x60", "de_no_dispatch_per_slot.smt_contention");
  tree.term("all_slots", fmt::format("{} * clocks", width));
  tree.top("retiring", "retired / all_slots");
  tree.top("bad_speculation", "(dispatched - retired) / all_slots");
  tree.top("frontend_bound", "starved / all_slots");
  tree.top("backend_bound", "blocked / all_slots");
  tree.top("smt_contention", "yielded / all_slots");

  tree.event("microcoded", "event=0x1c2", "ex_ret_ucode_ops");
  tree.event("mispredicts", "event=0xc3", "ex_ret_brn_misp");
  tree.event("restarts", fifth ? "event=0x9f,umask=0x1" : "event=0x96",
             fifth ? "bp_redirects.resync" : "resyncs_or_nc_redirects");
  tree.event("empty_cycles", fmt::format("event=0x1a0,umask=0x1,cmask={}", width),
             "de_no_dispatch_per_slot.empty_cycles");
  tree.event("waits", "event=0xd6,umask=0x2", "ex_no_retire.not_complete");
  tree.event("load_waits", "event=0xd6,umask=0xa2", "ex_no_retire.load_not_complete");
  // Zen 5's names have a word more.
  const auto divide = [&](std::string_view parent, std::string_view word, std::string_view part,
                          std::string formula, std::string_view rest) {
    const std::string stem = fmt::format("{}_{}", parent, fifth ? word : "");
    tree.divide(parent, stem + std::string(part), std::move(formula), stem + std::string(rest));
  };
  divide("retiring", "from_", "microcode", "microcoded / all_slots", "fastpath");
  divide("bad_speculation", "from_", "mispredicts",
         "bad_speculation * d_ratio(mispredicts, mispredicts + restarts)", "pipeline_restarts");
  divide("frontend_bound", "by_", "latency", "empty_cycles / clocks", "bandwidth");
  divide("backend_bound", "by_", "memory", "backend_bound * d_ratio(load_waits, waits)", "cpu");
  return tree.finish();
}

OwnTree amd_tree(const events::Pmu& core, const tables::CpuId& cpu) {
  const unsigned series = cpu.model >> 4;
  if (cpu.family == 0x19 && !is_one_of(series, {0, 2, 3, 4, 5})) return zen(core, 4);
  if (cpu.family == 0x1a && series < 8 && series != 5) return zen(core, 5);
  return no_tree(cpu.family <= 0x19 ? "AMD's cores count dispatch slots only from Zen 4 on"
                                    : "our formulas for AMD's CPUs end with Zen 5");
}

enum ArmPart : unsigned {
  n1 = 0xd0c,
  v1 = 0xd40,
  n2 = 0xd49,
  e1 = 0xd4a,
  v2 = 0xd4f,
  v3ae = 0xd83,
  v3 = 0xd84,
  n3 = 0xd8e,
};

// These cores tell only in which cycles nothing was started.
OwnTree arm_by_cycles(const events::Pmu& core) {
  TreeWriter tree(core, "", "percent of cycles");
  tree.alias("clocks", "cpu_cycles");
  tree.alias("starved", "stall_frontend");
  tree.alias("blocked", "stall_backend");
  tree.alias("retired", "inst_retired");
  tree.alias("started", "inst_spec");
  tree.term("busy", "1 - (starved + blocked) / clocks");
  tree.top("retiring", "busy * retired / started");
  tree.top("bad_speculation", "busy * (1 - retired / started)");
  tree.top("frontend_bound", "starved / clocks");
  tree.top("backend_bound", "blocked / clocks");
  return tree.finish({.in_cycles = true});
}

OwnTree arm_by_slots(const events::Pmu& core, unsigned part, double width, bool counts_one_more) {
  TreeWriter tree(core, "", "percent of slots");
  tree.alias("clocks", "cpu_cycles");
  tree.alias("stalled", "stall_slot");
  tree.alias("starved", "stall_slot_frontend");
  tree.alias("blocked", "stall_slot_backend");
  tree.alias("retired", "op_retired");
  tree.alias("started", "op_spec");
  tree.alias("mispredicts", "br_mis_pred");
  tree.event("flushing", "event=0x8162", "stall_frontend_flush");
  tree.term("all_slots", fmt::format("{} * clocks", width));
  tree.term("excess", counts_one_more ? "clocks" : "0");
  tree.term("busy", "1 - (stalled - excess) / all_slots");

  // The cycles that follow a wrong guess are counted as stalls, and are moved to bad speculation.
  const bool third = is_one_of(part, {v3, v3ae, n3});
  const bool second = is_one_of(part, {n2, v2});
  std::string front = "0";
  if (part == v1 || second) front = second ? "mispredicts" : "4 * mispredicts";
  tree.term("front_recovery", third ? "flushing" : front);
  tree.term("back_recovery", second ? "3 * mispredicts" : "0");
  tree.top("retiring", "busy * retired / started");
  tree.top("bad_speculation",
           "busy * (1 - retired / started) + (front_recovery + back_recovery) / clocks");
  tree.top("frontend_bound", "(starved - excess) / all_slots - front_recovery / clocks");
  tree.top("backend_bound", "blocked / all_slots - back_recovery / clocks");
  if (third) {
    tree.event("front_cycles", "event=0x23", "stall_frontend");
    tree.event("back_cycles", "event=0x24", "stall_backend");
    tree.event("unfetched", "event=0x8158", "stall_frontend_membound");
    tree.event("on_memory", "event=0x8164", "stall_backend_membound");
    tree.divide("frontend_bound", "frontend_bound_memory",
                "frontend_bound * d_ratio(unfetched, front_cycles - flushing)",
                "frontend_bound_cpu");
    tree.divide("backend_bound", "backend_bound_memory",
                "backend_bound * d_ratio(on_memory, back_cycles)", "backend_bound_cpu");
  }
  return tree.finish();
}

OwnTree arm_tree(const events::Pmu& core, const tables::CpuId& cpu) {
  constexpr unsigned kArm = 0x41;
  constexpr unsigned kMicrosoft = 0x6d;  // Its Cobalt 100 is an N2.
  const unsigned part = is_one_of(cpu.implementer(), {kArm, kMicrosoft}) ? cpu.part() : 0;
  std::optional<double> width = slots_per_cycle(core);
  if (is_one_of(part, {n2, n3})) width = 5;
  if (is_one_of(part, {v1, v2})) width = 8;
  if (is_one_of(part, {v3, v3ae})) width = 10;
  if (width && lists_all(core, {"cpu_cycles", "stall_slot", "stall_slot_frontend",
                                "stall_slot_backend", "op_retired", "op_spec"})) {
    // Before revision r0p3, an N2 counts one stalled slot too many in every cycle.
    constexpr std::uint64_t kRevisionBits = 0xf0000f;
    return arm_by_slots(core, part, *width, part == n2 && (cpu.midr & kRevisionBits) < 3);
  }
  const bool has_no_slots = is_one_of(part, {n1, e1});
  if (has_no_slots && lists_all(core, {"cpu_cycles", "stall_frontend", "stall_backend",
                                       "inst_retired", "inst_spec"})) {
    return arm_by_cycles(core);
  }
  return no_tree(width || has_no_slots
                     ? "its PMU does not list the events for stalls, which a hypervisor may hide"
                     : "it is no Neoverse core, and does not count pipeline slots");
}

}  // namespace

OwnTree free_tree(const events::Pmu& core) {
  return lists_all(core, {"slots", "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound",
                          "topdown-be-bound"})
             ? intel_big_core(core)
             : OwnTree();
}

OwnTree own_tree(MachineFacts& facts, const events::Pmu& core) {
  if (OwnTree tree = free_tree(core); !tree.nodes.empty()) return tree;
  const tables::CpuId& cpu = facts.resolver().tables().cpu(core.cpus);
  if (cpu.architecture == tables::Architecture::arm64) return arm_tree(core, cpu);
  if (cpu.vendor == "GenuineIntel") return intel_tree(core, cpu, facts);
  if (cpu.vendor == "AuthenticAMD") return amd_tree(core, cpu);
  return no_tree("we have formulas only for the CPUs of Intel, AMD and Arm");
}

}  // namespace forge_stat::metrics
