#include "session/repeats.hpp"

#include <algorithm>
#include <numeric>

#include "result/region_rows.hpp"
#include "result/task_rows.hpp"

namespace forge_stat::session {
namespace {

std::uint64_t rounded_mean(__uint128_t sum, std::size_t size) {
  return size == 0 ? 0 : static_cast<std::uint64_t>((sum + size / 2) / size);
}

bool is_part(const Row& row) { return row.aggregate.processes || row.aggregate.is_region; }

}  // namespace

// Runs have the same rows, except that threads and regions come and go.
std::size_t Repeats::index_of(const Row& row, std::size_t likely) {
  const auto same = [&](const Row& known) {
    return known.event == row.event && known.key.pmu == row.key.pmu &&
           known.aggregate.id == row.aggregate.id;
  };
  if (likely < rows_.size() && same(rows_[likely])) return likely;
  if (!elapsed_ns_.empty()) {
    const auto key = [](const Row& each) {
      return std::tuple(each.event, each.key.pmu, each.aggregate.id);
    };
    for (; indexed_ < rows_.size(); ++indexed_) positions_.emplace(key(rows_[indexed_]), indexed_);
    if (const auto found = positions_.find(key(row)); found != positions_.end())
      return found->second;
  }
  rows_.push_back(row);
  sums_.emplace_back();
  return rows_.size() - 1;
}

void Repeats::add(const Table& run, const Diagnostics& diagnostics) {
  left_regions_out_.push_back(std::ranges::any_of(diagnostics, says_regions_left_out));
  std::size_t next = 0;
  std::set<std::size_t>& divided = divided_.emplace_back();
  std::set<std::size_t> hidden;
  for (const Row& row : run.rows) {
    const std::size_t index = index_of(row, next);
    next = index + 1;
    Row& kept = rows_[index];
    kept.runs.resize(elapsed_ns_.size() + 1);
    sums_[index].enabled_ns += row.count.enabled_ns;
    sums_[index].running_ns += row.count.running_ns;
    if (is_part(row)) {
      sums_[index].processes += row.aggregate.processes.value_or(0);
      sums_[index].in_run.resize(elapsed_ns_.size());
      sums_[index].in_run.push_back(true);
      if (row.count.counted()) divided.insert(row.event);
      if (row.aggregate.processes && may_hide_names(row.aggregate) && row.count.value > 0)
        hidden.insert(row.event);
      if (row.aggregate.holds_tasks) kept.aggregate.holds_tasks = true;
    }
    if (row.count.lacks_calls) kept.count.lacks_calls = true;
    if (!row.count.counted()) continue;
    sums_[index].raw += row.count.raw;
    sums_[index].markers += row.count.markers;
    kept.runs.back() = row.count.value;
    kept.count.status = Status::counted;
    kept.count.resolution_ns = std::max(kept.count.resolution_ns, row.count.resolution_ns);
    kept.reason.clear();
  }
  for (const std::size_t event : hidden) divided.erase(event);
  elapsed_ns_.push_back(run.elapsed_ns);
}

Table Repeats::mean() const {
  const std::size_t runs = elapsed_ns_.size();
  const auto all_ns = std::accumulate(elapsed_ns_.begin(), elapsed_ns_.end(), __uint128_t{0});
  Table table{rows_, rounded_mean(all_ns, runs)};
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    Row& row = table.rows[index];
    row.runs.resize(runs);
    if (row.aggregate.processes)
      row.aggregate.processes = sums_[index].processes / static_cast<double>(runs);
    if (is_part(row)) {
      // A name that no process or region of a run had counted a true 0 there.
      const std::vector<bool>& in_run = sums_[index].in_run;
      for (std::size_t run = 0; row.count.counted() && run < runs; ++run) {
        if (run < in_run.size() && in_run[run]) continue;
        if (row.aggregate.is_region && left_regions_out_[run]) {
          row.count.lacks_calls = true;
        } else if (row.aggregate.is_region || divided_[run].contains(row.event)) {
          row.runs[run] = 0;
        }
      }
    }
    __uint128_t sum = 0;
    std::size_t counted = 0;
    for (const auto& run : row.runs) {
      sum += static_cast<std::uint64_t>(run.value_or(0));
      counted += run ? 1 : 0;
    }
    row.count.value = rounded_mean(sum, counted);
    row.count.set_resolution(row.count.resolution_ns);
    row.count.raw = rounded_mean(sums_[index].raw, counted);
    const MarkerCost& markers = sums_[index].markers;
    row.count.markers = {rounded_mean(markers.taken_off, counted),
                         rounded_mean(markers.included, counted), markers.unknown};
    row.count.enabled_ns = rounded_mean(sums_[index].enabled_ns, runs);
    row.count.running_ns = rounded_mean(sums_[index].running_ns, runs);
  }
  return table;
}

}  // namespace forge_stat::session
