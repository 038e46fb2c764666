#include "events/catalog.hpp"

#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "events/generic.hpp"
#include "events/pfm.hpp"
#include "events/pmu.hpp"
#include "events/tracefs.hpp"

namespace forge_stat::events {
namespace {

GenericKind kind_of(const std::optional<perf_event_attr>& attr) {
  if (!attr) return GenericKind::tool;
  if (attr->type == PERF_TYPE_SOFTWARE) return GenericKind::software;
  return attr->type == PERF_TYPE_HARDWARE ? GenericKind::hardware : GenericKind::cache;
}

std::string describe(const Pmu& pmu, const PmuAlias& alias) {
  std::string about = alias.terms;
  if (!alias.unit.empty()) about += "; in " + alias.unit;
  if (pmu.kind == PmuKind::uncore) about += "; counts the whole package";
  return about;
}

}  // namespace

Catalog generic_catalog(GenericKind kind) {
  Catalog catalog;
  std::optional<std::uint64_t> last_config;
  for (std::string& name : generic_names()) {
    const auto attr = find_generic(name);
    if (kind_of(attr) != kind) continue;
    if (attr && attr->config == last_config) {
      catalog.entries.back().alias = std::move(name);
    } else {
      catalog.entries.push_back({std::move(name)});
    }
    if (attr) last_config = attr->config;
  }
  return catalog;
}

Catalog pmu_catalog(const Roots& roots) {
  Catalog catalog;
  std::set<std::string> seen;
  Pmus pmus(roots);
  for (const Pmu& pmu : pmus.all()) {
    if (pmu.is_offline()) continue;
    const std::string_view owner = pmu.kind == PmuKind::uncore ? pmu.family() : pmu.name;
    for (const std::string& alias_name : pmu.alias_names()) {
      const std::string name = fmt::format("{}/{}/", owner, alias_name);
      if (!seen.insert(name).second) continue;
      try {
        if (const auto alias = pmu.alias(alias_name)) {
          catalog.entries.push_back({name, "", describe(pmu, *alias)});
        }
      } catch (const Error& error) {
        catalog.problem = error.what();
      }
    }
  }
  return catalog;
}

Catalog tracepoint_catalog(const Roots& roots) {
  TracepointMatches matches = Tracefs(roots).match("*", "*");
  Catalog catalog{.problem = std::move(matches.problem)};
  for (Tracepoint& found : matches.found) catalog.entries.push_back({std::move(found.name)});
  return catalog;
}

Catalog pfm_catalog() {
  Catalog catalog{.problem = pfm_load_problem()};
  for (std::string& name : pfm_present_names()) catalog.entries.push_back({std::move(name)});
  return catalog;
}

}  // namespace forge_stat::events
