#include "result/task_rows.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace forge_stat::inline result {
namespace {

void add_row(Row& sum, const Row& row) {
  const auto combine = [&](auto one, auto other) {
    return adds_up(row) ? one + other : std::max(one, other);
  };
  sum.count.enabled_ns = combine(sum.count.enabled_ns, row.count.enabled_ns);
  sum.count.running_ns = combine(sum.count.running_ns, row.count.running_ns);
  sum.aggregate.processes = *sum.aggregate.processes + row.aggregate.processes.value_or(0);
  if (!row.count.counted()) return;
  sum.count.status = Status::counted;
  sum.reason.clear();
  sum.count.value = combine(sum.count.value, row.count.value);
  sum.count.raw = combine(sum.count.raw, row.count.raw);
  sum.runs.resize(std::max(sum.runs.size(), row.runs.size()));
  for (std::size_t run = 0; run < row.runs.size(); ++run) {
    if (row.runs[run]) sum.runs[run] = combine(sum.runs[run].value_or(0), *row.runs[run]);
  }
  // The rounded means of the parts need not add up to the rounded mean of the whole.
  if (sum.runs.size() > 1) {
    const long double mean = std::min(sum.amount() / sum.scale, 0x1p64L - 2);
    sum.count.value = static_cast<std::uint64_t>(mean);
    if (mean - sum.count.value >= 0.5L) ++sum.count.value;
  }
}

}  // namespace

bool is_remainder(const Aggregate& aggregate) {
  return aggregate.id == kStillAliveId || aggregate.id == kLostId ||
         aggregate.id == kLostOrAliveId || aggregate.id == kUndividedId;
}

bool may_hide_names(const Aggregate& aggregate) {
  return aggregate.id == kUndividedId ? aggregate.holds_tasks : is_remainder(aggregate);
}

bool is_divided(const Table& table) {
  return !table.rows.empty() && table.rows.front().aggregate.processes.has_value();
}

bool adds_up(const Row& row) {
  return row.key.tool != Tool::duration_time && row.key.tool != Tool::max_rss;
}

std::vector<Row> add_up(std::span<const Row* const> rows) {
  std::map<std::pair<std::size_t, std::string_view>, Row> sums;
  for (const Row* row : rows) {
    const auto [entry, added] = sums.try_emplace({row->event, row->key.pmu}, *row);
    Row& sum = entry->second;
    if (added) {
      sum.aggregate = {.processes = 0};
      sum.count = {.status = row->count.status};
      sum.runs.assign(row->runs.size(), std::nullopt);
    }
    add_row(sum, *row);
  }
  std::vector<Row> ordered;
  for (auto& entry : sums) ordered.push_back(std::move(entry.second));
  return ordered;
}

Table total_of(const Table& divided) {
  std::vector<const Row*> rows;
  for (const Row& row : divided.rows) rows.push_back(&row);
  return {add_up(rows), divided.elapsed_ns};
}

void order_by_size(Table& divided) {
  // An event that is 0 everywhere, or has no value for any task, says nothing about size.
  std::size_t by = SIZE_MAX;
  for (const Row& row : divided.rows) {
    if (!is_remainder(row.aggregate) && row.count.counted() && row.amount() > 0)
      by = std::min(by, row.event);
  }
  std::map<std::string_view, long double> sizes;
  for (const Row& row : divided.rows) {
    if (row.event == by && row.count.counted()) sizes[row.aggregate.id] += row.amount();
  }
  std::vector<std::tuple<bool, long double, std::string_view, std::size_t, std::size_t>> places;
  for (const Row& row : divided.rows) {
    places.emplace_back(is_remainder(row.aggregate), -sizes[row.aggregate.id], row.aggregate.id,
                        row.event, places.size());
  }
  std::sort(places.begin(), places.end());
  std::vector<Row> rows;
  rows.reserve(places.size());
  for (const auto& place : places) rows.push_back(std::move(divided.rows[std::get<4>(place)]));
  divided.rows = std::move(rows);
}

}  // namespace forge_stat::inline result
