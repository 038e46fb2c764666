#include "metrics/core_types.hpp"

#include <algorithm>
#include <set>

#include "attach/probe.hpp"
#include "base/format.hpp"

namespace forge_stat::metrics {
namespace {

using CoreTypes = std::set<std::string>;

bool is_on_hybrid_cores(const events::Event& event) {
  return !event.encodings.empty() && event.encodings.front().kind == events::PmuKind::hybrid_core;
}

// "cycles:u" becomes "cpu_core/cycles/u".
std::string name_on(const std::string& pmu, const std::string& name) {
  if (name.starts_with("cpu/")) return pmu + name.substr(name.find('/'));
  if (name.find('/') != name.npos) return name;
  const std::size_t colon = std::min(name.find(':'), name.size());
  return fmt::format("{}/{}/{}", pmu, name.substr(0, colon),
                     name.substr(std::min(colon + 1, name.size())));
}

// Only opening an event shows that a type of core lacks it, as the small ones lack some cache
// events.
CoreTypes types_that_count(const events::Event& event, const kernel::Machine& machine,
                           const attach::Target& target) {
  CoreTypes types;
  const attach::ProbedEvents probed = attach::probe(machine, {{{event}}}, target);
  for (const events::Encoding& encoding : probed.events.front().event.encodings)
    types.insert(encoding.pmu);

  return types;
}

bool are_alike_on(const std::string& pmu, const events::Event& one, const events::Event& other) {
  const auto own = std::ranges::find(one.encodings, pmu, &events::Encoding::pmu);
  const auto others = std::ranges::find(other.encodings, pmu, &events::Encoding::pmu);
  const auto code = [](const perf_event_attr& attr) {
    return std::tuple<std::uint32_t, std::uint64_t, std::uint64_t, bool, bool>(
        attr.type, attr.config, attr.config1, attr.exclude_user, attr.exclude_kernel);
  };
  const bool same_role = one.role != Role::other && one.role == other.role;
  return code(own->attr) == code(others->attr) ||
         (same_role && own->attr.exclude_user == others->attr.exclude_user &&
          own->attr.exclude_kernel == others->attr.exclude_kernel);
}

}  // namespace

void keep_core_types(events::Event& event, std::span<const std::string> types) {
  if (!is_on_hybrid_cores(event)) return;
  const auto is_left_out = [&](const events::Encoding& encoding) {
    return std::ranges::count(types, encoding.pmu) == 0;
  };
  // A formula for one type of core may name another's event on purpose.
  if (std::ranges::all_of(event.encodings, is_left_out)) return;
  if (std::erase_if(event.encodings, is_left_out) > 0 && event.encodings.size() == 1)
    event.name = name_on(event.encodings.front().pmu, event.name);
}

std::vector<std::string> narrow_to_shared_cores(std::span<events::Event* const> events,
                                                const kernel::Machine& machine,
                                                const attach::Target& target) {
  if (std::ranges::count_if(events, [](auto* event) { return is_on_hybrid_cores(*event); }) < 2)
    return {};
  std::vector<std::pair<events::Event*, CoreTypes>> counted;
  for (events::Event* event : events) {
    if (!is_on_hybrid_cores(*event)) continue;
    CoreTypes types = types_that_count(*event, machine, target);
    if (!types.empty()) counted.emplace_back(event, std::move(types));
  }
  if (counted.empty()) return {};
  std::vector<std::string> shared(counted.front().second.begin(), counted.front().second.end());
  for (const auto& entry : counted)
    std::erase_if(shared, [&](const std::string& type) { return !entry.second.contains(type); });
  const auto is_wider = [&](const auto& entry) { return entry.second.size() > shared.size(); };
  if (shared.empty() || std::ranges::none_of(counted, is_wider)) return {};

  // As in cpu_core/cycles/ / cycles, which would always give 1.
  for (const auto& wide : counted) {
    for (const auto& narrow : counted) {
      if (is_wider(wide) && !is_wider(narrow) &&
          are_alike_on(shared.front(), *wide.first, *narrow.first)) {
        return {};
      }
    }
  }
  for (const auto& entry : counted) keep_core_types(*entry.first, shared);
  return shared;
}

}  // namespace forge_stat::metrics
