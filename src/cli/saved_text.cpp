#include "cli/saved_text.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/counts/report.hpp"
#include "report/counts/spread_text.hpp"

namespace forge_stat::cli {
namespace {

constexpr Code<Names> kSectionsLeftOut{
    "sections_left_out", Severity::note,
    "the file also holds {}, which cannot be printed from it: read that as JSON"};
constexpr Code<std::string> kMetricsWithoutRows{"metrics_without_rows", Severity::note,
                                                "the file has metrics without their counts: {}"};

// One table, in which a row's id is its command's name.
Result rows_by_command(const Result& whole) {
  Result all;
  all.aggregation = Aggregation::command;
  for (const Result& each : whole.commands) {
    const std::string& name = each.name_or_title();
    for (Metric metric : each.table.metrics) {
      if (metric.row == SIZE_MAX) continue;
      metric.row += all.table.rows.size();
      all.table.metrics.push_back(std::move(metric));
    }
    for (const Row& row : each.table.rows) {
      all.table.rows.emplace_back(row).aggregate.id =
          row.aggregate.is_region ? name + "/" + row.aggregate.id : name;
    }
  }
  return all;
}

report::Layout saved_layout(const Result& result, const OutputOptions& output, bool intervals) {
  const std::vector<Row>& rows = result.table.rows;
  const auto any = [&](const auto& test) { return std::ranges::any_of(rows, test); };
  // As when it was counted, --topdown alone implies --metric-only, except for a tree in text.
  const bool only_topdown = !rows.empty() && std::ranges::all_of(rows, &Row::for_topdown);
  report::Layout layout{
      .aggregation = result.aggregation,
      .cgroups = any([](const Row& row) { return !row.cgroup.empty(); }),
      .variance = any([](const Row& row) { return row.runs.size() > 1 || row.stated_noise; }),
      .intervals = intervals,
      .metric_only =
          output.metric_only || (only_topdown && (output.separator || output.json || intervals)),
      .run_table = output.run_table,
      .punctuation = report::Punctuation::from_environment(),
      .separator = output.separator.value_or("")};
  if (!output.big_numbers) layout.punctuation.grouping.clear();
  return layout;
}

}  // namespace

std::string saved_counts_text(const saved::Saved& saved, const OutputOptions& output) {
  const bool for_people = !output.json && !output.separator;
  const bool several = !saved.result.commands.empty();
  if (several && for_people) return "";
  const Result combined = rows_by_command(saved.result);
  const Result& result = several ? combined : saved.result;
  // What `analyze` saves has only sections.
  if (result.table.rows.empty() && result.command.empty() && !result.sections.empty()) return "";

  const report::Layout layout = saved_layout(result, output, !saved.intervals.empty());
  const auto format = output.json        ? report::json_report(layout)
                      : output.separator ? report::csv_report(layout)
                                         : report::text_report(layout);
  std::string text;
  for (const auto& [time_ns, table] : saved.intervals) text += format->interval(table, time_ns);
  text += format->total(result);
  if (for_people && !output.metric_only)
    text += report::spread_text(result.table, layout.punctuation);
  return text;
}

Diagnostics diagnose_unprinted(const saved::Saved& saved) {
  Diagnostics found;
  const Result& result = saved.result;
  Names keys;
  for (const SectionPtr& section : result.sections) {
    const std::string_view key = section->key();
    // The commands' comparison with each other is made again, but not one with another file.
    const bool made_again =
        key == "comparison" && !result.commands.empty() &&
        std::ranges::count(result.sections, "new_benchmarks", &Section::key) == 0;
    const bool shown =
        made_again || key == "margin" || (key == "intervals" && !saved.intervals.empty());
    if (!shown && section->text().empty()) keys.emplace_back(key);
  }
  if (!keys.empty()) found.push_back(kSectionsLeftOut(keys));

  Names values;
  for (const Metric& metric : result.table.metrics) {
    if (metric.row != SIZE_MAX) continue;
    values.push_back(
        fmt::format("{} is {}", quote(Quantity{metric.key(), metric.id, metric.cgroup}.label()),
                    metric.value ? fmt::format("{:g}", *metric.value) : "without a value"));
  }
  if (!values.empty()) found.push_back(kMetricsWithoutRows(join(values, ", ")));
  return found;
}

}  // namespace forge_stat::cli
