#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "report/saved/saved_result.hpp"
#include "saved/perf_files.hpp"
#include "saved/perf_line.hpp"

namespace forge_stat::saved {
namespace {

constexpr Code<Names> kPerfMetricsLeftOut{
    "perf_metrics_left_out", Severity::note,
    "perf's values of {} are shown for each interval, and cannot be added up for the total"};

constexpr std::size_t kMaxPerfRows = 1'000'000;

// Lines up the rows of several tables. An event that is repeated pairs up in order.
// For each row of the result, its versions in the tables, where null is a table that lacks it.
std::vector<std::vector<const Row*>> versions_in(const std::vector<const Table*>& tables) {
  using Key = std::tuple<std::string, std::string_view, std::string_view>;
  std::map<std::pair<Key, std::size_t>, std::size_t> positions;
  std::vector<std::vector<const Row*>> versions;
  for (std::size_t table = 0; table < tables.size(); ++table) {
    std::map<Key, std::size_t> repeats;
    for (const Row& row : tables[table]->rows) {
      const Key key{row.key.label(), row.aggregate.id, row.cgroup};
      const auto [entry, added] = positions.try_emplace({key, repeats[key]++}, versions.size());
      if (added && (versions.size() + 1) * tables.size() > 16 * kMaxPerfRows)
        throw Error("its runs or intervals have too many different rows");
      if (added) versions.emplace_back(tables.size());
      versions[entry->second][table] = &row;
    }
  }
  return versions;
}

// The first version that has a value, with the times of them all.
Row with_summed_times(const std::vector<const Row*>& versions) {
  Row sum = *std::ranges::max(versions, {}, [](const Row* row) {
    return row == nullptr ? 0 : 1 + static_cast<int>(row->count.counted());
  });
  sum.count.enabled_ns = sum.count.running_ns = 0;
  for (const Row* row : versions) {
    if (row == nullptr) continue;
    if (row->unit != sum.unit && row->count.counted())
      throw Error(fmt::format("it has {} in different units", name_list(Names{sum.key.label()})));
    sum.count.enabled_ns += row->count.enabled_ns;
    sum.count.running_ns += row->count.running_ns;
  }
  return sum;
}

Table total_of(const std::vector<SavedInterval>& intervals) {
  std::vector<const Table*> tables;
  for (const SavedInterval& interval : intervals) tables.push_back(&interval.table);
  Table total{.elapsed_ns = intervals.back().time_ns};
  for (const std::vector<const Row*>& versions : versions_in(tables)) {
    Row& sum = total.rows.emplace_back(with_summed_times(versions));
    if (!sum.count.counted()) continue;
    std::optional<long double> amount = 0;
    for (const Row* row : versions) {
      // A task that slept through an interval is "not counted" in it, at 100%.
      if (row != nullptr && row->count.counted() && amount) *amount += row->amount();
      if (row != nullptr && !row->count.counted() && row->lacks_times) amount.reset();
    }
    if (!amount) sum.reason = "it got no counter in some intervals, and the file has no summary";
    report::set_runs(sum, {amount});
  }
  return total;
}

Table mean_of(const std::vector<Table>& runs) {
  if (runs.size() == 1) return runs.front();
  std::vector<const Table*> tables;
  for (const Table& run : runs) tables.push_back(&run);
  Table mean;
  for (const std::vector<const Row*>& versions : versions_in(tables)) {
    Row& row = mean.rows.emplace_back(with_summed_times(versions));
    row.count.enabled_ns /= runs.size();
    row.count.running_ns /= runs.size();
    row.stated_noise.reset();
    std::vector<std::optional<long double>> values;
    for (const Row* run : versions)
      values.push_back(run != nullptr ? run->amount_in(0) : std::nullopt);
    report::set_runs(row, std::move(values));
  }
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> positions;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const Metric& metric : runs[run].metrics) {
      const auto [entry, added] =
          positions.try_emplace({metric.name, metric.id, metric.cgroup}, mean.metrics.size());
      if (added && (positions.size() + 1) * runs.size() > 16 * kMaxPerfRows)
        throw Error("its runs have too many different metrics");
      if (added) mean.metrics.emplace_back(metric).runs.assign(runs.size(), std::nullopt);
      mean.metrics[entry->second].runs[run] = metric.value;
    }
  }
  for (Metric& metric : mean.metrics) {
    std::vector<long double> values;
    for (const auto& run : metric.runs) {
      if (run) values.push_back(*run);
    }
    metric.value = static_cast<double>(mean_and_error(values).mean);
    metric.row = SIZE_MAX;
  }
  return mean;
}

// Output that was appended with >> has no headings, so its runs show only as rows that repeat.
std::vector<Table> split_repeats(const Table& table) {
  const std::vector<Row>& rows = table.rows;
  const auto same = [](const Row& one, const Row& other) {
    return one.key.name == other.key.name && one.key.pmu == other.key.pmu &&
           one.aggregate.id == other.aggregate.id && one.cgroup == other.cgroup;
  };
  std::size_t size = 1;
  while (size < rows.size() &&
         (rows.size() % size != 0 ||
          !std::equal(rows.begin() + static_cast<long>(size), rows.end(), rows.begin(), same))) {
    ++size;
  }
  std::vector<Table> runs(rows.size() / size);
  for (std::size_t row = 0; row < rows.size(); ++row) runs[row / size].rows.push_back(rows[row]);
  for (Metric metric : table.metrics) {
    Table& run = runs[metric.row / size];
    metric.row %= size;
    run.metrics.push_back(std::move(metric));
  }
  return runs;
}

class PerfTextReader {
 public:
  void take(std::string_view text, std::uint64_t number) {
    if (text.starts_with("# started on") || text.starts_with("\"# started on")) {
      end_run();
      has_headings_ = true;
    }
    if (text.find_first_not_of(" \t,;\"") == text.npos || text.starts_with('#') ||
        text.starts_with("\"#"))
      return;
    std::optional<PerfLine> line = parse_json_line(text);
    if (!line && separator_.empty()) separator_ = separator_of(text);
    if (!line && !separator_.empty()) line = parse_csv_line(text, separator_);
    if (line) return add(std::move(*line));
    if (skipped_++ == 0) first_skipped_ = number;
    // It may yet prove to be a row, once a later one has shown the separator.
    if (separator_.empty() && early_.size() < 100) early_.emplace_back(number, text);
  }

  Saved finish() {
    end_run();
    if (runs_.empty()) {
      throw Error(
          "it is not from --export-json or `perf stat record`, and has no row of "
          "`perf stat -x` or `-j`. perf's plain table, --metric-only, and -x, with decimal "
          "commas cannot be read");
    }
    if (separator_.empty()) early_.clear();
    for (const auto& [number, text] : early_) {
      try {
        parse_csv_line(text, separator_);
      } catch (const Error& error) {
        throw Error(fmt::format("line {}: {}", number, error.what()));
      }
    }
    Saved saved;
    Result& result = saved.result;
    result.origin = Origin::perf_text;
    result.table = mean_of(runs_);
    for (const Table& run : runs_) {
      if (run.elapsed_ns > 0) result.run_elapsed_ns.push_back(run.elapsed_ns);
    }
    result.timed = result.run_elapsed_ns.size() == runs_.size();
    if (!result.timed) result.run_elapsed_ns.clear();
    result.table.elapsed_ns = static_cast<std::uint64_t>(
        mean_and_error({result.run_elapsed_ns.begin(), result.run_elapsed_ns.end()}).mean);
    result.diagnostics = diagnose_rows(result.table.rows);
    constexpr double kLeastNoise = 0.5;  // In percent. Below that, any one run is near the mean.
    for (const Row& row : result.table.rows) {
      if (row.stated_noise >= kLeastNoise)
        add_for_name(result.diagnostics, kPerfMeanInDoubt({}), row.key.label());
    }
    if (skipped_ > 0) result.diagnostics.push_back(kLinesSkipped(skipped_, first_skipped_));
    if (!left_out_.empty()) result.diagnostics.push_back(kPerfMetricsLeftOut(left_out_));
    saved.intervals = std::move(all_intervals_);
    return saved;
  }

 private:
  void add(PerfLine line) {
    if (++rows_ > kMaxPerfRows)
      throw Error(fmt::format("there are more than {} rows", kMaxPerfRows));
    // A row that has lost a field can look like one of another layout.
    const bool has_id = line.row && !line.row->aggregate.id.empty();
    if (line.row && !intervals_.empty() && !intervals_.back().table.rows.empty() &&
        has_id == intervals_.back().table.rows.front().aggregate.id.empty())
      throw Error("it does not have the fields of the rows before it");
    if (line.time_ns) {
      if (!total_.rows.empty() ||
          (!intervals_.empty() && *line.time_ns < intervals_.back().time_ns))
        end_run();
      const std::uint64_t start = intervals_.empty() ? 0 : intervals_.back().time_ns;
      if (intervals_.empty() || *line.time_ns > start)
        intervals_.push_back({*line.time_ns, {.elapsed_ns = *line.time_ns - start}});
    }
    Table& table = line.time_ns ? intervals_.back().table : total_;
    if (line.row) table.rows.push_back(std::move(*line.row));
    if (!line.metric) return;
    // With --topdown, a metric's line may come before any count's.
    line.metric->row = std::max<std::size_t>(table.rows.size(), 1) - 1;
    table.metrics.push_back(std::move(*line.metric));
  }

  void end_run() {
    std::erase_if(intervals_, [](const SavedInterval& each) { return each.table.rows.empty(); });
    std::vector<Table> runs;
    if (!total_.rows.empty()) {
      runs = has_headings_ || !intervals_.empty() ? std::vector{total_} : split_repeats(total_);
    } else if (!intervals_.empty()) {
      runs.push_back(total_of(intervals_));
      for (const Metric& metric : intervals_.front().table.metrics)
        left_out_.push_back(metric.name);
    }
    for (Table& run : runs) {
      if (!intervals_.empty()) run.elapsed_ns = intervals_.back().time_ns;
      for (const Row& row : run.rows) {
        if (row.key.tool == Tool::duration_time && row.count.counted())
          run.elapsed_ns = row.count.value;
      }
      runs_.push_back(std::move(run));
    }
    std::ranges::move(intervals_, std::back_inserter(all_intervals_));
    intervals_.clear();
    total_ = {};
  }

  std::string separator_;
  bool has_headings_ = false;
  std::size_t rows_ = 0;
  std::uint64_t skipped_ = 0;
  std::uint64_t first_skipped_ = 0;
  std::vector<std::pair<std::uint64_t, std::string>> early_;
  Names left_out_;

  Table total_;  // This and the next are of the run that is being read.
  std::vector<SavedInterval> intervals_;
  std::vector<Table> runs_;
  std::vector<SavedInterval> all_intervals_;
};

}  // namespace

Saved parse_perf_text(trace::LineReader& lines) {
  PerfTextReader reader;
  while (const auto line = lines.next()) {
    try {
      reader.take(trim(*line), lines.number());
    } catch (const Error& error) {
      throw lines.error(error.what());
    }
  }
  return reader.finish();
}

}  // namespace forge_stat::saved
