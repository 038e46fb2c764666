#include "report/counts/task_text.hpp"

#include "base/format.hpp"
#include "report/counts/cells.hpp"
#include "report/counts/count_columns.hpp"
#include "report/text_table.hpp"
#include "result/task_rows.hpp"

namespace forge_stat::report {
namespace {

constexpr std::size_t kTaskLinesShown = 20;
constexpr std::size_t kArgumentBytesShown = 72;

using TaskLine = std::vector<const Row*>;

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
        by_name_(layout.aggregation == Aggregation::comm),
        columns_(line_of(total_.rows), table_, layout) {}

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
    columns_.add_headings(all);
    if (!by_name_) all.emplace_back("<arguments");
    return all;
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
    columns_.add_cells(line, owner, all);
    if (!by_name_) all.push_back(shortened_arguments(aggregate.arguments));
    return all;
  }

  const Table& table_;
  const Table total_;
  const Layout& layout_;
  const bool by_name_;
  const CountColumns columns_;
};

}  // namespace

std::string task_text(const Result& result, const Layout& layout) {
  return TaskText(result, layout).text();
}

}  // namespace forge_stat::report
