#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/counts/cells.hpp"
#include "report/counts/metric_grid.hpp"

namespace forge_stat::report {
namespace {

constexpr int kDecimals = 6;

std::string counter_value(const Row& row) {
  std::string value = value_cell(row, kDecimals);
  if (!row.count.counted() || value.find('.') != std::string::npos) return value;
  // A double would round a large count, but a mean needs its decimals.
  if (row.runs.size() <= 1) return value + ".000000";
  return fmt::format("{:.{}f}", static_cast<double>(row.amount()), kDecimals);
}

std::string metric_value(const Metric& metric) {
  return fmt::format(R"("{:.{}f}")", metric.value.value_or(0),
                     std::max(kDecimals, metric.decimals));
}

// Readers expect a number on every line. perf's 0 with an empty unit means that there is no metric.
std::string metric_members(const Metric& metric) {
  return fmt::format(R"("metric-value" : {}, "metric-unit" : {})", metric_value(metric),
                     json_string(metric.value ? metric_unit_cell(metric) : ""));
}

std::string spread_members(const Row& row) {
  if (!row.ranks) return "";
  const SpreadCells cells = spread_cells(row, kDecimals);
  const auto number = [](const std::string& cell) { return cell.empty() ? "null" : cell; };
  return fmt::format(R"(, "ranks" : {}, "min" : {}, "mean" : {}, "max" : {}, "max-rank" : {}, )"
                     R"("max-host" : {}, "pcnt-imbalance" : {})",
                     row.ranks->count, number(cells.min), number(cells.mean), number(cells.max),
                     number(cells.max_rank), json_string(row.ranks->max_host),
                     number(cells.imbalance));
}

class JsonReport final : public Report {
 public:
  explicit JsonReport(Layout layout) : layout_(std::move(layout)) {}

  std::string interval(const Table& table, std::uint64_t time_ns) override {
    return rows(table, fmt::format(R"("interval" : {}, )", seconds_cell(time_ns)));
  }

  std::string total(const Result& result) override { return rows(result.table, ""); }

 private:
  [[nodiscard]] std::string aggregate_members(const Aggregate& aggregate) const {
    if (layout_.aggregation == Aggregation::all) return "";
    if (aggregate.whole_core) return fmt::format(R"("core" : {}, )", json_string(aggregate.id));
    const std::size_t prefix = layout_.aggregation == Aggregation::cpu ? sizeof("CPU") - 1 : 0;
    std::string text = fmt::format(R"("{}" : {}, )", aggregate_noun(layout_.aggregation),
                                   json_string(aggregate.id.substr(prefix)));
    if (has_cpus_column(layout_.aggregation)) {
      text += fmt::format(R"("aggregate-number" : {}, )", aggregate.cpus);
    }
    if (layout_.aggregation == Aggregation::comm && aggregate.processes)
      text += fmt::format(R"("processes" : {}, )", *aggregate.processes);
    if (!aggregate.arguments.empty())
      text += fmt::format(R"("arguments" : {}, )", json_string(aggregate.arguments));
    return text;
  }

  [[nodiscard]] std::string cgroup_member(const Row& row) const {
    return layout_.cgroups ? fmt::format(R"("cgroup" : {}, )", json_string(row.cgroup)) : "";
  }

  [[nodiscard]] std::string count_members(const Row& row) const {
    std::string text =
        fmt::format(R"("counter-value" : "{}", "unit" : {}, "event" : {}, )", counter_value(row),
                    json_string(unit_cell(row)), json_string(row.key.label()));
    text += cgroup_member(row);
    if (layout_.variance) text += fmt::format(R"("variance" : {:.2f}, )", row.noise_percent());
    if (row.lacks_times) return text + R"("event-runtime" : null, "pcnt-running" : null, )";
    return text + fmt::format(R"("event-runtime" : {}, "pcnt-running" : {}, )",
                              row.count.running_ns, running_percent_cell(row.count));
  }

  [[nodiscard]] std::string grid(const Table& table, const std::string& time) const {
    const MetricGrid grid(table);
    std::string text;
    for (const MetricGrid::Line& line : grid.lines) {
      text += "{" + time + aggregate_members(line.first->aggregate) + cgroup_member(*line.first);
      for (std::size_t i = 0; i < line.cells.size(); ++i) {
        text += fmt::format("{}{} : {}", i > 0 ? ", " : "", json_string(grid.headings[i]),
                            line.cells[i] != nullptr ? metric_value(*line.cells[i]) : "null");
      }
      text += line.cells.empty() ? "\"metric-value\" : \"none\"}\n" : "}\n";
    }
    return text;
  }

  [[nodiscard]] std::string rows(const Table& table, const std::string& time) const {
    if (layout_.metric_only) return grid(table, time);
    std::string text;
    for (const Row& row : table.rows) {
      const std::string start = time + aggregate_members(row.aggregate);
      const std::vector<const Metric*> metrics = listed_metrics(table, row);
      if (!row.for_topdown) {
        text += fmt::format("{{{}{}{}{}}}\n", start, count_members(row),
                            metric_members(metrics.empty() ? Metric() : *metrics.front()),
                            spread_members(row));
      }
      for (std::size_t more = row.for_topdown ? 0 : 1; more < metrics.size(); ++more) {
        if (!metrics[more]->value) continue;
        text += fmt::format("{{{}{}{}}}\n", start, row.for_topdown ? cgroup_member(row) : "",
                            metric_members(*metrics[more]));
      }
    }
    return text;
  }

  Layout layout_;
};

}  // namespace

std::unique_ptr<Report> json_report(Layout layout) {
  return std::make_unique<JsonReport>(std::move(layout));
}

}  // namespace forge_stat::report
