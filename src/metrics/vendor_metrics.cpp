#include "metrics/vendor_metrics.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "metrics/metric_catalog.hpp"

namespace forge_stat::metrics {
namespace {

using Source = events::TableEvents::Source;

// The core PMUs for which an entry is computed, with null for the machine as a whole.
std::vector<const events::Pmu*> places_of(const tables::TableMetric& entry, const Source& source,
                                          MachineFacts& facts) {
  std::vector<const events::Pmu*> pmus;
  for (const events::Pmu* pmu : source.pmus) {
    if (events::entry_is_for(*pmu, entry.pmu, entry.compat, entry.place)) pmus.push_back(pmu);
  }
  // The tables of devices also describe the boards of other makers.
  if (!entry.compat.empty() && pmus.empty()) return {};
  events::Resolver& resolver = facts.resolver();
  const bool on_core = entry.compat.empty() && (entry.pmu.empty() || entry.pmu.starts_with("cpu_"));
  // Where the PMU is hidden, the rows will say so.
  if (!on_core || resolver.pmus().cores().empty()) return {nullptr};
  // Intel's hybrid CPUs have one table, which names the PMU of every metric that has one.
  if (entry.pmu.empty() && resolver.pmus().is_hybrid() &&
      resolver.tables().cpu().architecture == tables::Architecture::x86) {
    return {nullptr};
  }
  const std::vector<const events::Pmu*> chosen = facts.chosen_cores();
  std::erase_if(pmus, [&](const events::Pmu* pmu) { return std::ranges::count(chosen, pmu) == 0; });
  return pmus;
}

template <typename Search>
std::vector<VendorMetric> search_tables(MachineFacts& facts, Search search) {
  std::vector<VendorMetric> found;
  for (const Source& source : facts.resolver().table_events().sources()) {
    for (const tables::TableMetric& entry : search(*source.table)) {
      for (const events::Pmu* core : places_of(entry, source, facts))
        found.push_back({entry, source.table, nullptr, core});
    }
  }
  return found;
}

}  // namespace

std::string VendorMetric::core_type() const {
  return core != nullptr && core->kind == events::PmuKind::hybrid_core ? core->name : "";
}

std::optional<VendorMetric> VendorMetric::neighbour(std::string_view name) const {
  if (own) {
    const auto found = std::ranges::find(*own, name, &tables::TableMetric::name);
    if (found == own->end()) return std::nullopt;
    return VendorMetric{*found, table, own, core};
  }
  std::vector<tables::TableMetric> named = table->metrics_named(name);
  auto found = std::ranges::find(named, entry.pmu, &tables::TableMetric::pmu);
  if (found == named.end()) {
    found = std::ranges::find_if(named, [&](const tables::TableMetric& other) {
      return !entry.pmu.starts_with("cpu_") || !other.pmu.starts_with("cpu_");
    });
  }
  if (found == named.end()) return std::nullopt;
  return VendorMetric{std::move(*found), table, own, core};
}

int VendorMetric::level() const {
  for (const std::string& group : entry.groups) {
    if (group.empty() || group.back() < '1' || group.back() > '9') continue;
    const std::string stem = lower(group.substr(0, group.size() - 1));
    if (stem == "topdownl" || stem == "pipelinel") return group.back() - '0';
  }
  return 0;
}

std::string VendorMetric::parent() const {
  constexpr std::string_view kSuffix = "_group";
  const int own_level = level();
  for (const std::string_view group : entry.groups) {
    if (own_level < 2 || !group.ends_with(kSuffix)) continue;
    const auto above = neighbour(group.substr(0, group.size() - kSuffix.size()));
    if (above && above->level() > 0 && above->level() < own_level) return above->entry.name;
  }
  return "";
}

std::vector<VendorMetric> metrics_named(MachineFacts& facts, std::string_view name) {
  return search_tables(facts, [&](const tables::Table& one) { return one.metrics_named(name); });
}

std::vector<VendorMetric> metrics_in_group(MachineFacts& facts, std::string_view group) {
  return search_tables(facts,
                       [&](const tables::Table& one) { return one.metrics_in_group(group); });
}

std::vector<VendorMetric> all_vendor_metrics(MachineFacts& facts) {
  return search_tables(facts, [](const tables::Table& one) { return one.metrics(); });
}

Error unknown_metric(MachineFacts& facts, std::string_view name) {
  events::TableEvents& tables = facts.resolver().table_events();
  for (const Source& source : tables.sources()) {
    for (const auto& elsewhere :
         {source.table->metrics_named(name), source.table->metrics_in_group(name)}) {
      if (elsewhere.empty()) continue;
      const std::string& pmu = elsewhere.front().pmu;
      return Error(fmt::format("the metric {} is for {}, which is not among the PMUs being counted",
                               quote(name), pmu.empty() ? "other cores" : quote(pmu)));
    }
  }
  std::vector<std::string> names;
  for (const NamedFormula& known : builtin_metrics()) names.emplace_back(known.name);
  std::string advice = "write your own as name=formula, or choose from " + join(names, ", ");
  const std::vector<VendorMetric> vendors = all_vendor_metrics(facts);
  for (const VendorMetric& metric : vendors) {
    names.push_back(metric.entry.name);
    names.insert(names.end(), metric.entry.groups.begin(), metric.entry.groups.end());
  }
  if (!vendors.empty()) advice += "\n  `forge-stat list metric` shows the vendor's too";
  if (const std::string why = tables.why_missing(); !why.empty())
    advice += "\n  for the vendor's metrics: " + why;
  const auto nearest = nearest_name(name, names);
  return Error(fmt::format("unknown metric {}{}\n  {}", quote(name),
                           nearest ? ": did you mean " + quote(*nearest) + "?" : "", advice));
}

}  // namespace forge_stat::metrics
