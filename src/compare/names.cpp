#include "compare/names.hpp"

#include <algorithm>
#include <set>

#include "result/task_rows.hpp"

namespace forge_stat::compare {
namespace {

void add_absent_names(Measurements& to, const Measurements& from) {
  std::set<std::pair<std::string, std::string>> present;
  for (const Series& series : to.series) {
    if (!series.quantity.metric) present.emplace(series.quantity.id, series.quantity.key.label());
  }
  for (const Series& wanted : from.series) {
    const std::string label = wanted.quantity.key.label();
    if (wanted.quantity.metric || present.contains({wanted.quantity.id, label})) continue;
    // It is 0 in the runs that counted the event at all.
    const auto total = std::ranges::find_if(to.series, [&](const Series& series) {
      return !series.quantity.metric && series.quantity.id.empty() &&
             series.quantity.key.label() == label;
    });
    if (total == to.series.end() || !total->supported) continue;
    Series zeros = *total;
    zeros.quantity.id = wanted.quantity.id;
    zeros.estimated = false;
    for (std::optional<double>& run : zeros.runs) {
      if (run) run = 0;
    }
    to.series.push_back(std::move(zeros));
  }
}

// In a run that left tasks alive, lost their records or could not divide the event, a name without
// a count may be among those.
void doubt_zeros(Measurements& all) {
  for (const Series& rest : all.series) {
    if (!rest.hides_names) continue;
    for (Series& series : all.series) {
      if (series.quantity.id.empty() || is_remainder({series.quantity.id}) ||
          series.quantity.key.label() != rest.quantity.key.label())
        continue;
      for (std::size_t run = 0; run < std::min(series.runs.size(), rest.runs.size()); ++run) {
        if (rest.runs[run] > 0 && series.runs[run] == 0) series.runs[run].reset();
      }
    }
  }
}

}  // namespace

void match_names(Measurements& one, Measurements& other) {
  if (!one.by_name || !other.by_name) return;
  add_absent_names(one, other);
  add_absent_names(other, one);
  doubt_zeros(one);
  doubt_zeros(other);
}

}  // namespace forge_stat::compare
