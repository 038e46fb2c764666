// What EventFinder suggests when it does not know a name.

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/finder.hpp"
#include "events/generic.hpp"
#include "events/pfm.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

void append(std::vector<std::string>& names, const std::vector<std::string>& more) {
  names.insert(names.end(), more.begin(), more.end());
}

std::vector<std::string> table_names(TableEvents& tables) {
  std::vector<std::string> names;
  for (TableEvents::Placed& placed : tables.all()) names.push_back(std::move(placed.event.name));
  return names;
}

// For a tracepoint typed without its system, or with the wrong one.
std::string same_event_elsewhere(std::string_view typed, const std::vector<std::string>& all) {
  const std::string ending = fmt::format(":{}", typed.substr(typed.find(':') + 1));
  for (const std::string& name : all) {
    if (name.ends_with(ending)) return fmt::format("did you mean {}?", quote(name));
  }
  return "";
}

}  // namespace

std::string EventFinder::event_hint(std::string_view typed) {
  std::vector<std::string> names = generic_names();
  for (const Pmu& pmu : pmu_.pmus().all()) append(names, pmu.alias_names());
  std::string no_tables;
  if (typed.find(':') == std::string_view::npos) {
    if (!nearest_name(typed, names)) no_tables = pmu_.tables().why_missing();
    append(names, table_names(pmu_.tables()));
  }
  append(names, pfm_names_like(typed));
  std::string hint = suggest(typed, names);
  const std::string rejection = pfm_encode(typed).problem;
  if (hint.empty() && !rejection.empty()) hint = "libpfm4 says: " + rejection;
  // Tracepoints come last, since listing them is slow and may mount tracefs.
  if (hint.empty() && typed.find("::") == std::string_view::npos) {
    names = tracefs_.names();
    hint = suggest(typed, names, same_event_elsewhere(typed, names));
  }
  if (!no_tables.empty()) return hint.empty() ? no_tables : hint + " Also, " + no_tables;
  if (hint.empty()) hint = pfm_why_unknown(typed);
  return hint.empty() ? "`forge-stat list` shows the names" : hint;
}

std::string EventFinder::pmu_hint(std::string_view typed) {
  std::vector<std::string> names;
  for (const Pmu& pmu : pmu_.pmus().all()) {
    if (std::ranges::count(names, pmu.family()) == 0) names.emplace_back(pmu.family());
  }
  const std::string all = names.empty() ? "" : "this machine has " + printable(join(names, ", "));
  for (const Pmu& pmu : pmu_.pmus().all()) names.push_back(pmu.name);
  append(names, generic_names());
  if (typed.find('.') == std::string_view::npos) return suggest(typed, names, all);
  // With a dot, it is more likely a vendor's event with terms than a PMU.
  const std::string no_tables = pmu_.tables().why_missing();
  append(names, table_names(pmu_.tables()));
  return suggest(typed, names, no_tables.empty() ? all : no_tables);
}

}  // namespace forge_stat::events
