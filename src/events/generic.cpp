#include "events/generic.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

using kernel::make_attr;

// In the order of enum Tool.
constexpr std::array<std::string_view, 4> kTools{"duration_time", "user_time", "system_time",
                                                 "max_rss"};

// In each table the index is the kernel's number for the entry, and the usual spelling is first.
struct Named {
  std::string_view name;
  std::string_view alias = {};
  Role role = Role::other;
};

constexpr std::array<Named, 10> kHardware{{
    {"cycles", "cpu-cycles", Role::cycles},
    {"instructions", {}, Role::instructions},
    {"cache-references", {}, Role::cache_references},
    {"cache-misses", {}, Role::cache_misses},
    {"branches", "branch-instructions", Role::branches},
    {"branch-misses", {}, Role::branch_misses},
    {"bus-cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", Role::stalled_frontend},
    {"stalled-cycles-backend", "idle-cycles-backend", Role::stalled_backend},
    {"ref-cycles"},
}};

constexpr std::array<Named, 12> kSoftware{{
    {"cpu-clock", {}, Role::clock},
    {"task-clock", {}, Role::clock},
    {"page-faults", "faults"},
    {"context-switches", "cs", Role::context_switches},
    {"cpu-migrations", "migrations"},
    {"minor-faults"},
    {"major-faults"},
    {"alignment-faults"},
    {"emulation-faults"},
    {"dummy"},
    {"bpf-output"},
    {"cgroup-switches"},
}};

using Spellings = std::array<std::string_view, 5>;

constexpr std::array<Spellings, 7> kCaches{{
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "branches", "bpu", "btb", "bpc"},
    {"node"},
}};
constexpr std::array<Spellings, 3> kOperations{{
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
}};
constexpr std::array<Spellings, 2> kResults{{
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
}};

// The roles of each cache's loads and load misses.
constexpr std::array<std::array<Role, 2>, 5> kCacheRoles{{
    {Role::l1d_loads, Role::l1d_load_misses},
    {Role::l1i_loads, Role::l1i_load_misses},
    {Role::llc_loads, Role::llc_load_misses},
    {Role::dtlb_loads, Role::dtlb_load_misses},
    {Role::itlb_loads, Role::itlb_load_misses},
}};

bool cache_has(std::uint64_t cache, std::uint64_t operation) {
  if (cache == PERF_COUNT_HW_CACHE_L1I) return operation != PERF_COUNT_HW_CACHE_OP_WRITE;
  const bool read_only = cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU;
  return !read_only || operation == PERF_COUNT_HW_CACHE_OP_READ;
}

std::optional<std::uint64_t> index_of(std::span<const Named> table, std::string_view name) {
  for (std::size_t index = 0; index < table.size() && !name.empty(); ++index) {
    if (name == table[index].name || name == table[index].alias) return index;
  }
  return std::nullopt;
}

// Takes `prefix` and one spelling, up to a dash or the end, off the front of `text`.
std::optional<std::uint64_t> take_part(std::string_view& text, std::string_view prefix,
                                       std::span<const Spellings> table) {
  if (!text.starts_with(prefix)) return std::nullopt;
  const std::string_view rest = text.substr(prefix.size());
  for (std::size_t index = 0; index < table.size(); ++index) {
    for (const std::string_view word : table[index]) {
      if (word.empty() || !rest.starts_with(word)) continue;
      if (rest.size() > word.size() && rest[word.size()] != '-') continue;
      text = rest.substr(word.size());
      return index;
    }
  }
  return std::nullopt;
}

// CACHE[-OPERATION][-RESULT], the last two in either order. Loads and accesses are the defaults.
std::optional<std::uint64_t> cache_config(std::string_view name) {
  std::string_view rest = name;
  const auto cache = take_part(rest, "", kCaches);
  if (!cache) return std::nullopt;
  auto operation = take_part(rest, "-", kOperations);
  const auto result = take_part(rest, "-", kResults);
  if (!operation) operation = take_part(rest, "-", kOperations);
  if (!rest.empty()) return std::nullopt;
  if (operation && !cache_has(*cache, *operation)) {
    throw EventTextError(
        name, "invalid cache event " + brief(name),
        fmt::format("{} has no {}", kCaches[*cache][0], kOperations[*operation][1]));
  }
  return *cache | operation.value_or(0) << 8 | result.value_or(0) << 16;
}

void add_names(std::span<const Named> table, std::vector<std::string>& names) {
  for (const Named& entry : table) {
    names.emplace_back(entry.name);
    if (!entry.alias.empty()) names.emplace_back(entry.alias);
  }
}

}  // namespace

std::optional<Tool> find_tool(std::string_view name) {
  const auto* found = std::ranges::find(kTools, name);
  if (found == kTools.end()) return std::nullopt;
  return static_cast<Tool>(found - kTools.begin());
}

std::optional<std::uint64_t> raw_code(std::string_view name) {
  if (!name.starts_with('r')) return std::nullopt;
  return parse_unsigned(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
}

std::optional<perf_event_attr> find_generic(std::string_view name) {
  if (const auto config = index_of(kSoftware, name)) return make_attr(PERF_TYPE_SOFTWARE, *config);
  if (const auto config = index_of(kHardware, name)) return make_attr(PERF_TYPE_HARDWARE, *config);
  if (const auto config = cache_config(name)) return make_attr(PERF_TYPE_HW_CACHE, *config);
  if (const auto config = raw_code(name)) return make_attr(PERF_TYPE_RAW, *config);
  return std::nullopt;
}

bool is_generic_hardware(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
}

Role generic_role(const perf_event_attr& attr) {
  if (attr.type == PERF_TYPE_SOFTWARE && attr.config < kSoftware.size()) {
    return kSoftware[attr.config].role;
  }
  const std::uint64_t config = attr.config & kHardwareEventMask;
  if (attr.type == PERF_TYPE_HARDWARE && config < kHardware.size()) return kHardware[config].role;
  const std::uint64_t cache = config & 0xffff;  // With the operation, which for loads is 0.
  const std::uint64_t result = config >> 16;
  if (attr.type == PERF_TYPE_HW_CACHE && cache < kCacheRoles.size() && result < kResults.size()) {
    return kCacheRoles[cache][result];
  }
  return Role::other;
}

bool is_kernel_only_software(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
          attr.config == PERF_COUNT_SW_CPU_MIGRATIONS || attr.config == kCgroupSwitches);
}

std::vector<std::string> generic_names() {
  std::vector<std::string> names(kTools.begin(), kTools.end());
  add_names(kHardware, names);
  add_names(kSoftware, names);
  for (std::size_t cache = 0; cache < kCaches.size(); ++cache) {
    for (std::size_t operation = 0; operation < kOperations.size(); ++operation) {
      if (!cache_has(cache, operation)) continue;
      names.push_back(fmt::format("{}-{}", kCaches[cache][0], kOperations[operation][1]));
      names.push_back(fmt::format("{}-{}-misses", kCaches[cache][0], kOperations[operation][0]));
    }
  }
  return names;
}

}  // namespace forge_stat::events
