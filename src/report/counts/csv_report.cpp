#include <utility>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/counts/metric_grid.hpp"

namespace forge_stat::report {
namespace {

using Fields = std::vector<std::string>;

constexpr std::size_t kCgroupField = 3;  // Among those of a count.

class CsvReport final : public Report {
 public:
  explicit CsvReport(Layout layout) : layout_(std::move(layout)) {}

  std::string interval(const Table& table, std::uint64_t time_ns) override {
    return rows(table, seconds_cell(time_ns));
  }

  std::string total(const Result& result) override {
    return rows(result.table, layout_.intervals && layout_.label_summary ? "summary" : "");
  }

 private:
  [[nodiscard]] Fields leading_fields(const Aggregate& aggregate, const std::string& time) const {
    Fields fields;
    if (!time.empty()) fields.push_back(time);
    if (has_free_id(layout_.aggregation)) {
      fields.push_back(csv_field(aggregate.id, layout_.separator));
    } else if (layout_.aggregation != Aggregation::all) {
      fields.push_back(aggregate.id);
    }
    if (has_cpus_column(layout_.aggregation)) fields.push_back(fmt::format("{}", aggregate.cpus));
    return fields;
  }

  [[nodiscard]] Fields count_fields(const Row& row) const {
    Fields fields{value_cell(row, 2), printable(unit_cell(row)), printable(row.key.label())};
    if (layout_.cgroups) fields.push_back(csv_field(row.cgroup, layout_.separator));
    if (layout_.variance) fields.push_back(fmt::format("{:.2f}%", row.noise_percent()));
    fields.push_back(row.lacks_times ? "" : fmt::format("{}", row.count.running_ns));
    fields.push_back(row.lacks_times ? "" : running_percent_cell(row.count));
    return fields;
  }

  // They follow perf's fields, in a result that was merged from ranks.
  [[nodiscard]] Fields spread_fields(const Row& row) const {
    if (!row.ranks) return {};
    const SpreadCells cells = spread_cells(row, 2);
    Fields fields{fmt::format("{}", row.ranks->count),
                  cells.min,
                  cells.mean,
                  cells.max,
                  cells.max_rank,
                  csv_field(row.ranks->max_host, layout_.separator),
                  cells.imbalance};
    return row.for_topdown ? Fields(fields.size()) : fields;
  }

  static std::string metric_value(const Metric& metric) {
    return metric.value ? fmt::format("{:.{}f}", *metric.value, metric.decimals) : "";
  }

  [[nodiscard]] std::string line(const Fields& fields) const {
    return join(fields, layout_.separator) + '\n';
  }

  // The heading comes once, and again only if it changes.
  std::string grid(const Table& table, const std::string& time) {
    const MetricGrid grid(table);
    Fields heading;
    if (!time.empty()) heading.emplace_back("time");
    if (layout_.aggregation != Aggregation::all)
      heading.emplace_back(aggregate_noun(layout_.aggregation));
    if (has_cpus_column(layout_.aggregation)) heading.emplace_back("cpus");
    if (layout_.cgroups) heading.emplace_back("cgroup");
    for (const std::string& name : grid.headings)
      heading.push_back(csv_field(name, layout_.separator));
    std::string text = std::exchange(heading_, heading) != heading ? line(heading) : "";
    for (const MetricGrid::Line& metrics : grid.lines) {
      Fields fields = leading_fields(metrics.first->aggregate, time);
      if (layout_.cgroups) fields.push_back(csv_field(metrics.first->cgroup, layout_.separator));
      for (const Metric* metric : metrics.cells) {
        fields.push_back(metric != nullptr ? metric_value(*metric) : "");
      }
      text += line(fields);
    }
    return text;
  }

  std::string rows(const Table& table, const std::string& time) {
    if (layout_.metric_only) return grid(table, time);
    const Metric none;
    std::string text;
    for (const Row& row : table.rows) {
      std::vector<const Metric*> metrics = listed_metrics(table, row);
      if (metrics.empty() && !row.for_topdown) metrics.push_back(&none);
      Fields count = count_fields(row);
      for (std::size_t i = 0; row.for_topdown && i < count.size(); ++i) {
        if (i != kCgroupField || !layout_.cgroups) count[i].clear();
      }
      Fields spread = spread_fields(row);
      // A row's further metrics get lines of their own, with the count's fields left empty.
      for (const Metric* metric : metrics) {
        Fields fields = leading_fields(row.aggregate, time);
        for (std::string& field : count) fields.push_back(std::exchange(field, ""));
        fields.push_back(metric_value(*metric));
        const std::string unit = metric_unit_cell(*metric);
        fields.push_back(metric->from_table ? csv_field(unit, layout_.separator) : unit);
        for (std::string& field : spread) fields.push_back(std::exchange(field, ""));
        text += line(fields);
      }
    }
    return text;
  }

  Layout layout_;
  Fields heading_;
};

}  // namespace

std::unique_ptr<Report> csv_report(Layout layout) {
  return std::make_unique<CsvReport>(std::move(layout));
}

}  // namespace forge_stat::report
