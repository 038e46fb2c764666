#include "events/table_events.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "events/text_error.hpp"
#include "tables/pattern.hpp"

namespace forge_stat::events {
namespace {

// A hybrid model may show only its big cores, as a PMU called cpu. Only those cores have slots.
bool is_lone_big_core(const Pmu& pmu) {
  return pmu.name == "cpu" && std::ranges::count(pmu.alias_names(), "slots") > 0;
}

void place_events(std::vector<tables::TableEvent> events, std::span<const Pmu* const> candidates,
                  std::vector<TableEvents::Placed>& placed) {
  for (tables::TableEvent& event : events) {
    std::vector<const Pmu*> pmus;
    for (const Pmu* pmu : candidates) {
      if (entry_is_for(*pmu, event.pmu, event.compat, event.place)) pmus.push_back(pmu);
    }
    // The tables of devices also describe the boards of other makers.
    if (pmus.empty() && !event.compat.empty()) continue;
    placed.push_back({std::move(event), std::move(pmus)});
  }
}

}  // namespace

bool entry_is_for(const Pmu& pmu, std::string_view table_pmu, std::string_view compat,
                  const tables::Place& place) {
  if (table_pmu.empty()) return pmu.is_core();
  if (table_pmu == "cpu_core" && is_lone_big_core(pmu)) return true;
  if (!tables::pmu_matches(table_pmu, pmu.name)) return false;
  try {
    return compat.empty() || tables::matches_wholly(compat, pmu.identifier());
  } catch (const Error& error) {
    throw tables::damaged(place, error.what());
  }
}

void TableEvents::add_source(const tables::Table& table, const Pmu* pmu) {
  auto source = std::ranges::find(*sources_, &table, &Source::table);
  if (source == sources_->end()) source = sources_->insert(source, {&table});
  if (pmu != nullptr) source->pmus.push_back(pmu);
}

const std::vector<TableEvents::Source>& TableEvents::sources() {
  if (sources_) return *sources_;
  // Whatever can throw comes first, so that a failure is not remembered as an absence of tables.
  const std::vector<const Pmu*> cores = pmus_.cores();
  const tables::ModelTable* first = tables_.model();
  for (const Pmu* core : cores) tables_.model(core->cpus);
  const bool has_devices = tables_.cpu().architecture == tables::Architecture::arm64;

  sources_.emplace();
  if (first != nullptr) add_source(first->table, nullptr);
  for (const Pmu* core : cores) {
    if (const tables::ModelTable* own = tables_.model(core->cpus)) add_source(own->table, core);
  }
  for (const Pmu& pmu : pmus_.all()) {
    if (pmu.is_core() || pmu.kind == PmuKind::software) continue;
    if (first != nullptr) add_source(first->table, &pmu);
    if (has_devices && !pmu.identifier().empty()) add_source(tables_.system(), &pmu);
  }
  return *sources_;
}

const std::vector<TableEvents::Placed>& TableEvents::named(std::string_view name) {
  if (name == last_name_) return last_answer_;
  std::vector<Placed> placed;
  for (const auto& [table, pmus] : sources()) place_events(table->events_named(name), pmus, placed);
  last_name_ = name;
  return last_answer_ = std::move(placed);
}

std::optional<PmuAlias> TableEvents::alias(const Pmu& pmu, std::string_view name) {
  for (const auto& [event, pmus] : named(name)) {
    if (std::ranges::count(pmus, &pmu) == 0) continue;
    if (!event.problem.empty()) {
      throw EventTextError(name, fmt::format("cannot encode {}: {}", brief(name), event.problem));
    }
    return PmuAlias{.name = event.name,
                    .terms = event.terms,
                    .unit = event.scale.unit,
                    .scale = event.scale.factor,
                    .counters = event.counters,
                    .place = event.place};
  }
  return std::nullopt;
}

std::vector<TableEvents::Placed> TableEvents::all() {
  std::vector<Placed> placed;
  for (const auto& [table, pmus] : sources()) place_events(table->events(), pmus, placed);
  return placed;
}

std::string TableEvents::why_missing() {
  return tables_.cpu().text.empty() || tables_.model() != nullptr ? "" : tables_.why_no_model();
}

}  // namespace forge_stat::events
