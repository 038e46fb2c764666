#include "report/counts/count_columns.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "report/counts/cells.hpp"

namespace forge_stat::report {
namespace {

// A rate for each event would double the width, so of the columns that nobody asked for only this
// one is shown.
bool deserves_column(const Metric& metric, bool metric_only) {
  if (metric.in_tree != InTree::no)
    return metric.level == 1 && metric.in_tree != InTree::by_default;
  return metric_only || !metric.name.empty() || metric.unit == "insn per cycle";
}

const Row* find_event(std::span<const Row* const> rows, const Row& event) {
  const auto found = std::ranges::find_if(rows, [&](const Row* row) {
    return row->event == event.event && row->key.pmu == event.key.pmu;
  });
  return found != rows.end() ? *found : nullptr;
}

}  // namespace

CountColumns::CountColumns(std::span<const Row* const> events, const Table& table,
                           const Layout& layout)
    : layout_(layout) {
  // The note under the table names the events that this machine lacks.
  const auto is_supported = [](const Row* row) {
    return row->count.status != Status::not_supported;
  };
  const bool any_supported = std::ranges::any_of(events, is_supported);
  for (const Row* row : events) {
    if (!layout.metric_only && !row->for_topdown && (is_supported(row) || !any_supported) &&
        find_event(events_, *row) == nullptr)
      events_.push_back(row);
  }
  for (const Metric& metric : table.metrics) {
    const std::string name = metric_name_cell(metric, true);
    if (deserves_column(metric, layout.metric_only) && std::ranges::count(metrics_, name) == 0)
      metrics_.push_back(name);
  }
}

// The space keeps a name that starts with '<' from being taken for an alignment.
void CountColumns::add_headings(std::vector<std::string>& headings) const {
  for (const Row* row : events_) {
    const std::string_view unit = unit_cell(*row);
    headings.push_back(
        fmt::format(" {}{}", row->key.label(), unit.empty() ? "" : fmt::format(" ({})", unit)));
  }
  for (const std::string& name : metrics_) headings.push_back(" " + name);
}

void CountColumns::add_cells(std::span<const Row* const> line, const Table* owner,
                             std::vector<std::string>& cells) const {
  for (const Row* event : events_) {
    const Row* own = find_event(line, *event);
    cells.push_back(own != nullptr ? count_text(*own) : "-");
  }
  std::map<std::string, std::string> values;
  for (const Row* row : owner != nullptr ? line : line.first(0)) {
    for (const Metric& metric : owner->metrics_of(*row))
      values.try_emplace(metric_name_cell(metric, true), metric_text(metric));
  }
  for (const std::string& name : metrics_)
    cells.push_back(values.try_emplace(name, "-").first->second);
}

std::string CountColumns::count_text(const Row& row) const {
  std::string text = punctuate(value_cell(row, 2), layout_.punctuation);
  if (row.multiplexed()) text += fmt::format(" ({}%)", fraction(running_percent_cell(row.count)));
  if (row.count.counted() && row.runs.size() > 1 &&
      (row.role != Role::calls || row.noise_percent() > 0))
    text += fmt::format(" +-{:>5}%", fraction(fmt::format("{:.1f}", row.noise_percent())));
  return text;
}

std::string CountColumns::metric_text(const Metric& metric) const {
  if (!metric.value) return "n/a";
  return fraction(fmt::format("{:.{}f}", *metric.value, metric.decimals)) +
         (metric.percent ? "%" : "") + marks_cell(metric);
}

std::string CountColumns::fraction(std::string number) const {
  return punctuate(std::move(number), {.decimal_point = layout_.punctuation.decimal_point});
}

}  // namespace forge_stat::report
