// The part of the catalog that comes from the vendors' tables.

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/catalog.hpp"
#include "events/table_events.hpp"

namespace forge_stat::events {
namespace {

// Gathers a table's entries, of which each type of core may have its own under one name.
class Gatherer {
 public:
  void add(const std::string& name, std::string_view pmu, std::string about, std::string details) {
    Gathered& known = by_name_[lower(name)];
    if (known.entry.name.empty()) known.entry = {name, "", std::move(about), std::move(details)};
    if (!pmu.empty() && std::ranges::count(known.pmus, pmu) == 0) known.pmus.emplace_back(pmu);
  }

  std::vector<CatalogEntry> sorted() && {
    std::vector<CatalogEntry> entries;
    for (auto& [name, known] : by_name_) {
      std::string& about = known.entry.about;
      if (!known.pmus.empty()) about = fmt::format("[{}] {}", join(known.pmus, ", "), about);
      entries.push_back(std::move(known.entry));
    }
    return entries;
  }

 private:
  struct Gathered {
    CatalogEntry entry;
    std::vector<std::string> pmus;
  };
  std::map<std::string, Gathered> by_name_;
};

std::string as_one_line(std::string_view text) {
  std::string line;
  for (const std::string_view word : words(text)) line.append(line.empty() ? "" : " ").append(word);
  return line;
}

// Arm's tables often have only the long description.
template <typename Entry>
std::string summary_of(const Entry& entry) {
  return as_one_line(entry.brief.empty() ? entry.description : entry.brief);
}

template <typename Entry>
std::string details_of(const Entry& entry, std::string_view definition) {
  const bool says_more = !entry.brief.empty() && entry.description != entry.brief;
  const std::string more = says_more ? as_one_line(entry.description) : "";
  return fmt::format("{}{}{}", more, more.empty() ? "" : "\n", definition);
}

void gather_events(TableEvents& tables, Gatherer& gatherer) {
  for (const auto& [event, pmus] : tables.all()) {
    if (std::ranges::all_of(pmus, &Pmu::is_offline)) continue;
    const bool on_one_type = event.pmu.empty() && pmus.front()->kind == PmuKind::hybrid_core;
    gatherer.add(event.name, on_one_type ? pmus.front()->name : event.pmu,
                 (event.deprecated ? "(deprecated) " : "") + summary_of(event),
                 details_of(event, event.terms));
  }
}

// A metric of an uncore PMU may use the events of any other, so only the core's PMU must be here.
std::vector<tables::TableMetric> usable_metrics(TableEvents& tables) {
  std::vector<tables::TableMetric> usable;
  for (const TableEvents::Source& source : tables.sources()) {
    for (tables::TableMetric& metric : source.table->metrics()) {
      const bool on_core = metric.compat.empty() && !metric.pmu.starts_with("cpu_");
      const auto has_it = [&](const Pmu* pmu) {
        return on_core ? pmu->is_core()
                       : entry_is_for(*pmu, metric.pmu, metric.compat, metric.place);
      };
      if (std::ranges::any_of(source.pmus, has_it)) usable.push_back(std::move(metric));
    }
  }
  return usable;
}

void gather_metrics(TableEvents& tables, Gatherer& gatherer) {
  for (const tables::TableMetric& metric : usable_metrics(tables)) {
    gatherer.add(metric.name, metric.pmu, summary_of(metric), details_of(metric, metric.formula));
  }
}

void gather_groups(TableEvents& tables, Gatherer& gatherer) {
  std::map<std::string, std::vector<std::string>> members;
  for (const tables::TableMetric& metric : usable_metrics(tables)) {
    for (const std::string& group : metric.groups) {
      std::vector<std::string>& names = members[group];
      if (std::ranges::count(names, metric.name) == 0) names.push_back(metric.name);
    }
  }
  std::map<std::string, std::string> descriptions;
  for (const TableEvents::Source& source : tables.sources()) {
    for (auto& [name, text] : source.table->group_descriptions()) descriptions[name] = text;
  }
  for (const auto& [group, names] : members) {
    gatherer.add(group, "", as_one_line(descriptions[group]), join(names, ", "));
  }
}

}  // namespace

Catalog table_catalog(const Roots& roots, TableKind kind) {
  Pmus pmus(roots);
  TableEvents tables(roots, pmus);
  Gatherer gatherer;
  try {
    if (kind == TableKind::events) gather_events(tables, gatherer);
    if (kind == TableKind::metrics) gather_metrics(tables, gatherer);
    if (kind == TableKind::metric_groups) gather_groups(tables, gatherer);
    Catalog catalog{std::move(gatherer).sorted()};
    if (!catalog.entries.empty()) return catalog;
    return {{}, pmus.cores().empty() ? std::string(kNoCorePmu) : tables.why_missing()};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

}  // namespace forge_stat::events
