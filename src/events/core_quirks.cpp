#include "events/core_quirks.hpp"

#include <algorithm>
#include <array>

#include "base/perf_abi.hpp"
#include "events/generic.hpp"
#include "events/terms.hpp"
#include "tables/cpu_id.hpp"

namespace forge_stat::events {
namespace {

// The Arm architecture's names for the generic events. The first that a PMU has is taken.
constexpr auto kArmNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cycles", "cpu_cycles"},
    {"instructions", "inst_retired"},
    {"cache-references", "l1d_cache"},
    {"cache-misses", "l1d_cache_refill"},
    {"branches", "br_retired"},
    {"branches", "pc_write_retired"},
    {"branch-misses", "br_mis_pred"},
    {"bus-cycles", "bus_cycles"},
    {"stalled-cycles-frontend", "stall_frontend"},
    {"stalled-cycles-backend", "stall_backend"},
    {"L1-dcache-loads", "l1d_cache"},
    {"L1-dcache-load-misses", "l1d_cache_refill"},
    {"L1-icache-loads", "l1i_cache"},
    {"L1-icache-load-misses", "l1i_cache_refill"},
    {"LLC-loads", "ll_cache_rd"},
    {"LLC-load-misses", "ll_cache_miss_rd"},
    {"dTLB-loads", "l1d_tlb"},
    {"dTLB-load-misses", "l1d_tlb_refill"},
    {"iTLB-loads", "l1i_tlb"},
    {"iTLB-load-misses", "l1i_tlb_refill"},
    {"branch-loads", "br_pred"},
    {"branch-load-misses", "br_mis_pred"},
});

// Intel's big cores from Sandy Bridge to Comet Lake. Later ones have no iTLB-loads.
constexpr std::array<std::uint64_t, 19> kIntelSecondLevelItlb{
    0x2a, 0x2d, 0x3a, 0x3c, 0x3d, 0x3e, 0x3f, 0x45, 0x46, 0x47,
    0x4e, 0x4f, 0x55, 0x56, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6};

bool lists_alias(const Pmu& pmu, std::string_view name) {
  return std::ranges::count(pmu.alias_names(), name) > 0;
}

}  // namespace

TopdownPart topdown_part_of(const Pmu& core, const perf_event_attr& attr) {
  const bool is_fraction = (attr.config & 0xf8ff) == 0x8000;
  if (is_generic_hardware(attr) || (!is_fraction && attr.config != kSlotsCode) ||
      !lists_alias(core, "slots"))
    return TopdownPart::none;
  return is_fraction ? TopdownPart::fraction : TopdownPart::slots;
}

bool counts_only_samples(const Pmu& core, const perf_event_attr& attr) {
  const std::uint64_t code = attr.config & 0xffff;  // On big cores, and on Atoms.
  return !is_generic_hardware(attr) && (code == 0x01cd || code == 0x05d0) && core.format("ldlat");
}

bool is_architectural(const Pmu& core, std::uint64_t code) {
  return core.name.starts_with("armv") &&
         ((code & ~0x403fULL) == 0 || (code >= 0x8000 && code < 0xc000));
}

std::optional<perf_event_attr> in_own_code(const Encoding& generic, const Roots& roots) {
  if (generic.kind != PmuKind::hybrid_core || !is_generic_hardware(generic.attr))
    return std::nullopt;
  Pmus pmus(roots);
  for (const Pmu* pmu : pmus.matching(generic.pmu)) {
    for (const auto& [name, alias] : kArmNames) {
      const auto named = find_generic(name);
      if (!named || named->type != generic.attr.type ||
          named->config != (generic.attr.config & kHardwareEventMask) || !lists_alias(*pmu, alias))
        continue;
      perf_event_attr attr = generic.attr;
      attr.type = pmu->type;
      attr.config = encode_terms(*pmu, std::array{TermSpec{alias}}, nullptr).encoding.attr.config;
      return attr;
    }
  }
  return std::nullopt;
}

bool counts_second_level_tlb(Role role, const Roots& roots) {
  if (role != Role::itlb_loads && role != Role::dtlb_loads) return false;
  const tables::CpuId cpu = tables::identify_cpu(roots);
  if (cpu.vendor == "AuthenticAMD" || cpu.vendor == "HygonGenuine") return cpu.family >= 0x17;
  return role == Role::itlb_loads && cpu.vendor == "GenuineIntel" && cpu.family == 6 &&
         std::ranges::count(kIntelSecondLevelItlb, cpu.model) > 0;
}

}  // namespace forge_stat::events
