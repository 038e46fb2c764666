#include "report/counts/task_text.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "report/counts/cells.hpp"
#include "report/text_table.hpp"
#include "result/task_rows.hpp"

namespace forge_stat::report {
namespace {

constexpr std::size_t kTaskLinesShown = 20;
constexpr std::size_t kArgumentBytesShown = 72;

using TaskLine = std::vector<const Row*>;

// A rate for each event would double the width, so of the columns that nobody asked for only this
// one is shown.
bool deserves_column(const Metric& metric, bool metric_only) {
  if (metric.in_tree != InTree::no)
    return metric.level == 1 && metric.in_tree != InTree::by_default;
  return metric_only || !metric.name.empty() || metric.unit == "insn per cycle";
}

std::string shortened_arguments(std::string text) {
  if (text.size() <= kArgumentBytesShown) return text;
  std::size_t end = kArgumentBytesShown - 3;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return text.erase(end) + "...";
}

class TaskText {
 public:
  TaskText(const Result& result, const Layout& layout)
      : table_(result.table),
        total_(result.total.rows.empty() ? total_of(result.table) : result.total),
        layout_(layout),
        by_name_(layout.aggregation == Aggregation::comm) {
    // The note under the table names the events that this machine lacks.
    const auto is_supported = [](const Row& row) {
      return row.count.status != Status::not_supported;
    };
    const bool any_supported = std::ranges::any_of(total_.rows, is_supported);
    for (const Row& row : total_.rows) {
      if (!layout.metric_only && !row.for_topdown && (is_supported(row) || !any_supported))
        events_.push_back(&row);
    }
    for (const Metric& metric : table_.metrics) {
      const std::string name = metric_name_cell(metric, true);
      if (deserves_column(metric, layout.metric_only) && std::ranges::count(metrics_, name) == 0)
        metrics_.push_back(name);
    }
  }

  [[nodiscard]] std::string text() const {
    std::vector<TaskLine> tasks;
    std::vector<TaskLine> remainders;
    for (const Row& row : table_.rows) {
      std::vector<TaskLine>& lines = is_remainder(row.aggregate) ? remainders : tasks;
      if (lines.empty() || lines.back().front()->aggregate.id != row.aggregate.id)
        lines.emplace_back();
      lines.back().push_back(&row);
    }
    // One line would do no better as a sum.
    const std::size_t shown = tasks.size() > kTaskLinesShown + 1 ? kTaskLinesShown : tasks.size();
    TextTable text(headings());
    double processes = 0;
    const auto add = [&](const TaskLine& line) {
      const Aggregate& aggregate = line.front()->aggregate;
      processes += aggregate.processes.value_or(0);
      text.add(cells(aggregate, line, &table_));
    };
    for (const TaskLine& line : first_of(tasks, shown)) add(line);
    if (shown < tasks.size()) {
      Aggregate rest{.id = fmt::format("({} more)", tasks.size() - shown), .processes = 0};
      TaskLine rows;
      for (const TaskLine& line : std::span(tasks).subspan(shown)) {
        rows.insert(rows.end(), line.begin(), line.end());
        *rest.processes += line.front()->aggregate.processes.value_or(0);
      }
      processes += *rest.processes;
      const std::vector<Row> sums = add_up(rows);
      text.add(cells(rest, line_of(sums), nullptr));
    }
    for (const TaskLine& line : remainders) add(line);
    text.add(cells({.id = "total", .processes = processes}, line_of(total_.rows), &total_));
    return text.text();
  }

 private:
  static TaskLine line_of(const std::vector<Row>& rows) {
    TaskLine line;
    for (const Row& row : rows) line.push_back(&row);
    return line;
  }

  [[nodiscard]] std::vector<std::string> headings() const {
    std::vector<std::string> all{fmt::format("<{}", aggregate_noun(layout_.aggregation))};
    if (by_name_) all.emplace_back("processes");
    for (const Row* row : events_) {
      const std::string_view unit = unit_cell(*row);
      // The space keeps a name that starts with '<' from being taken for an alignment.
      all.push_back(
          fmt::format(" {}{}", row->key.label(), unit.empty() ? "" : fmt::format(" ({})", unit)));
    }
    for (const std::string& name : metrics_) all.push_back(" " + name);
    if (!by_name_) all.emplace_back("<arguments");
    return all;
  }

  [[nodiscard]] std::string count_text(const Row& row) const {
    std::string text = punctuate(value_cell(row, 2), layout_.punctuation);
    if (row.multiplexed()) text += fmt::format(" ({}%)", fraction(running_percent_cell(row.count)));
    if (row.count.counted() && row.runs.size() > 1)
      text += fmt::format(" +-{:>5}%", fraction(fmt::format("{:.1f}", row.noise_percent())));
    return text;
  }

  [[nodiscard]] std::string metric_text(const Metric& metric) const {
    if (!metric.value) return "n/a";
    return fraction(fmt::format("{:.{}f}", *metric.value, metric.decimals)) +
           (metric.percent ? "%" : "") + marks_cell(metric);
  }

  [[nodiscard]] std::string fraction(std::string number) const {
    return punctuate(std::move(number), {.decimal_point = layout_.punctuation.decimal_point});
  }

  // `owner` has the line's rows and their metrics.
  [[nodiscard]] std::vector<std::string> cells(const Aggregate& aggregate, const TaskLine& line,
                                               const Table* owner) const {
    std::vector<std::string> all{aggregate.id};
    if (by_name_) {
      // It is a mean over the runs.
      const double processes = aggregate.processes.value_or(0);
      std::string number = fmt::format("{:.2f}", processes);
      if (number.ends_with(".00")) number.resize(number.size() - 3);
      all.push_back(processes > 0 ? punctuate(number, layout_.punctuation) : "-");
    }
    for (const Row* event : events_) {
      const auto own = std::ranges::find_if(line, [&](const Row* row) {
        return row->event == event->event && row->key.pmu == event->key.pmu;
      });
      all.push_back(own != line.end() ? count_text(**own) : "-");
    }
    std::map<std::string, std::string> values;
    for (const Row* row : owner != nullptr ? line : TaskLine()) {
      for (const Metric& metric : owner->metrics_of(*row))
        values.try_emplace(metric_name_cell(metric, true), metric_text(metric));
    }
    for (const std::string& name : metrics_)
      all.push_back(values.try_emplace(name, "-").first->second);
    if (!by_name_) all.push_back(shortened_arguments(aggregate.arguments));
    return all;
  }

  const Table& table_;
  const Table total_;
  const Layout& layout_;
  const bool by_name_;
  std::vector<const Row*> events_;
  std::vector<std::string> metrics_;
};

}  // namespace

std::string task_text(const Result& result, const Layout& layout) {
  return TaskText(result, layout).text();
}

}  // namespace forge_stat::report
