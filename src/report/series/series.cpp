#include "report/series/series.hpp"

#include <array>
#include <cmath>
#include <set>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::report {
namespace {

// A count, or a metric that has a name.
struct SeriesRecord {
  std::string name;
  std::optional<long double> value;
  std::string_view unit;
  std::string_view status;
  std::string_view id;
  std::string_view cgroup;
  const Row* row = nullptr;  // Null for a metric.

  [[nodiscard]] std::string_view filter() const {
    return row != nullptr ? row->filter : std::string_view();
  }
  [[nodiscard]] std::string_view kind() const { return row != nullptr ? "event" : "metric"; }
};

std::vector<SeriesRecord> series_records(const Table& table) {
  std::vector<SeriesRecord> records;
  for (const Row& row : table.rows) {
    if (row.for_topdown) continue;
    const auto value = static_cast<long double>(row.count.value) * row.scale;
    records.push_back({row.key.label(), row.count.counted() ? std::optional(value) : std::nullopt,
                       row.unit, status_name(row.count.status), row.aggregate.id, row.cgroup,
                       &row});
  }
  for (const Metric& metric : table.metrics) {
    if (metric.name.empty()) continue;
    SeriesRecord record{
        metric.label(), {},        metric.percent ? "%" : std::string_view(metric.unit),
        "not_counted",  metric.id, metric.cgroup};
    if (metric.value && std::isfinite(*metric.value)) {
      record.value = *metric.value;
      record.status = metric.impossible != nullptr ? "impossible"
                      : metric.approximate         ? "approximate"
                                                   : "counted";
    }
    records.push_back(std::move(record));
  }
  return records;
}

// An event may be named twice, or be counted again for a metric. In a series, sums would double.
std::vector<SeriesRecord> distinct_records(const Table& table) {
  std::vector<SeriesRecord> distinct;
  std::set<std::array<std::string, 5>> seen;
  for (SeriesRecord& record : series_records(table)) {
    if (seen.insert({record.name, std::string(record.kind()), std::string(record.id),
                     std::string(record.cgroup), std::string(record.filter())})
            .second)
      distinct.push_back(std::move(record));
  }
  return distinct;
}

// A double would round a large count.
std::string series_number(std::optional<long double> value, std::string_view missing = "") {
  if (!value) return std::string(missing);
  const bool whole =
      *value >= 0 && *value < 0x1p64L && static_cast<std::uint64_t>(*value) == *value;
  return whole ? fmt::format("{}", static_cast<std::uint64_t>(*value))
               : fmt::format("{}", static_cast<double>(*value));
}

// As in RFC 4180. An apostrophe keeps a spreadsheet from taking a name for a formula.
std::string quoted_cell(std::string_view text) {
  std::string cell = printable(text);
  if (cell.find_first_of("=+-@") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",\"") == cell.npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

// Without the braces. `name_key` differs between a line of NDJSON and a metric of the export.
std::string record_members(const SeriesRecord& record, std::string_view name_key) {
  std::string members = fmt::format(R"("{}":{},"value":{},"unit":{},"status":"{}")", name_key,
                                    json_string(record.name), series_number(record.value, "null"),
                                    json_string(record.unit), record.status);
  for (const auto& [key, text] : {std::pair{"id", record.id}, std::pair{"cgroup", record.cgroup},
                                  std::pair{"filter", record.filter()}}) {
    if (!text.empty()) members += fmt::format(R"(,"{}":{})", key, json_string(text));
  }
  if (record.row == nullptr) return members;
  const EventCount& count = record.row->count;
  members += fmt::format(R"(,"raw":{},"enabled_ns":{},"running_ns":{})", count.raw,
                         count.enabled_ns, count.running_ns);
  if (count.is_coarse()) members += fmt::format(R"(,"resolution_ns":{})", count.resolution_ns);
  return members;
}

std::string prometheus_labels(const SeriesRecord& record) {
  std::string labels;
  for (const auto& [key, text] : {std::pair{record.kind(), std::string_view(record.name)},
                                  {"unit", record.unit},
                                  {"id", record.id},
                                  {"cgroup", record.cgroup},
                                  {"filter", record.filter()}}) {
    if (text.empty()) continue;
    labels += fmt::format("{}{}=\"", labels.empty() ? "" : ",", key);
    for (const char c : printable(text)) labels.append(c == '"' || c == '\\' ? "\\" : "") += c;
    labels += '"';
  }
  return labels;
}

// The samples of one name, which must stand together.
struct SampleFamily {
  std::string_view name;
  std::string_view help;
  std::string text;

  void add(std::string_view labels, std::optional<long double> value) {
    if (!value) return;
    if (text.empty()) {
      text = fmt::format("# HELP forge_stat_{0} {1}\n# TYPE forge_stat_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    }
    text += fmt::format("forge_stat_{}{} {}\n", name,
                        labels.empty() ? "" : fmt::format("{{{}}}", labels), series_number(value));
  }
};

}  // namespace

std::optional<SeriesFormat> series_format(std::string_view path) {
  const std::string name = lower(path);
  if (name.ends_with(".csv")) return SeriesFormat::csv;
  if (name.ends_with(".ndjson") || name.ends_with(".jsonl")) return SeriesFormat::ndjson;
  if (name.ends_with(".prom")) return SeriesFormat::prometheus;
  return std::nullopt;
}

std::string series_csv(const SeriesInterval& interval) {
  std::string text;
  for (const SeriesRecord& record : distinct_records(interval.table)) {
    const Row* const row = record.row;
    text += fmt::format(
        "{},{},{},{},{},{},{},{},{},{},{}\n", seconds_cell(interval.time_ns),
        quoted_cell(record.name), series_number(record.value), quoted_cell(record.unit),
        record.status, quoted_cell(record.id), quoted_cell(record.cgroup),
        quoted_cell(record.filter()), record.kind(), interval.run,
        row != nullptr ? fmt::format("{},{}", row->count.enabled_ns, row->count.running_ns) : ",");
  }
  return text;
}

std::string series_ndjson(const SeriesInterval& interval) {
  std::string text;
  for (const SeriesRecord& record : distinct_records(interval.table)) {
    text += fmt::format(R"({{"time":{},{},"kind":"{}","run":{}}})", seconds_cell(interval.time_ns),
                        record_members(record, "event"), record.kind(), interval.run);
    text += '\n';
  }
  return text;
}

std::string interval_json_text(const SeriesInterval& interval) {
  std::vector<std::string> counts;
  std::vector<std::string> metrics;
  for (const SeriesRecord& record : series_records(interval.table)) {
    const bool is_count = record.row != nullptr;
    (is_count ? counts : metrics)
        .push_back('{' + record_members(record, is_count ? "event" : "name") + '}');
  }
  return fmt::format(R"({{"time_ns":{},"elapsed_ns":{},"run":{},"counts":[{}],"metrics":[{}]}})",
                     interval.time_ns, interval.table.elapsed_ns, interval.run, join(counts, ","),
                     join(metrics, ","));
}

std::string PrometheusPage::next(const SeriesInterval& interval) {
  SampleFamily length{"interval_seconds", "How long counting was on in the last interval."};
  SampleFamily totals{"event_total", "The sum of the intervals in which the event was counted."};
  SampleFamily gaps{"event_gaps_total", "The intervals in which the event had no value."};
  SampleFamily values{"event_value", "The event's value in the last interval."};
  SampleFamily shares{"event_running_ratio", "Below 1, the last value is a multiplexed estimate."};
  SampleFamily metrics{"metric_value", "The metric's value in the last interval."};
  SampleFamily doubts{"metric_approximate", "1 if that value is approximate or impossible."};
  length.add("", static_cast<double>(interval.table.elapsed_ns) / 1e9);

  for (const SeriesRecord& record : distinct_records(interval.table)) {
    const std::string labels = prometheus_labels(record);
    if (record.row == nullptr) {
      metrics.add(labels, record.value);
      if (record.value) doubts.add(labels, record.status != "counted");
      continue;
    }
    const Row& row = *record.row;
    Total& total = totals_[labels];
    if (!record.value) ++total.gaps;
    if (record.value && !row.is_level) total.sum = total.sum.value_or(0) + *record.value;
    totals.add(labels, total.sum);
    gaps.add(labels, total.gaps);
    values.add(labels, record.value);
    if (record.value) shares.add(labels, row.multiplexed() ? row.count.running_share() : 1);
  }
  return length.text + totals.text + gaps.text + values.text + shares.text + metrics.text +
         doubts.text;
}

}  // namespace forge_stat::report
