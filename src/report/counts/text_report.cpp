#include <algorithm>
#include <array>
#include <utility>

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/counts/cells.hpp"
#include "report/counts/metric_grid.hpp"
#include "report/counts/region_text.hpp"
#include "report/counts/task_text.hpp"
#include "report/counts/topdown_text.hpp"
#include "result/task_rows.hpp"

namespace forge_stat::report {
namespace {

constexpr std::size_t kMetricWidth = 38;
constexpr std::size_t kIntervalsPerHeader = 25;

std::size_t aggregate_width(Aggregation aggregation) {
  constexpr auto kWidths =
      std::to_array<std::size_t>({0, 6, 24, 24, 24, 6, 24, 24, 24, 18, 22, 20, 12, 6, 6});
  return kWidths[static_cast<std::size_t>(aggregation)];
}

class TextReport final : public Report {
 public:
  explicit TextReport(Layout layout) : layout_(std::move(layout)) {}

  std::string interval(const Table& table, std::uint64_t time_ns) override {
    std::string text = layout_.clear_screen ? "\033[H\033[2J" : "";
    const std::string time = fmt::format("{:>16} ", seconds_cell(time_ns));
    const std::string time_heading = fmt::format("#{:>15} ", "time");
    const bool headed = intervals_++ % kIntervalsPerHeader == 0 || layout_.clear_screen;
    if (layout_.metric_only) return text + grid(table, time_heading, time, headed);
    if (headed) {
      text += fmt::format("{}{}{:>18} unit events\n", time_heading, aggregate_heading(), "counts");
    }
    return text + rows(table, time, false, false);
  }

  std::string total(const Result& result) override {
    // A saved result may lack the times of its runs.
    const std::size_t timed_runs = result.run_elapsed_ns.size();
    const std::size_t runs =
        std::max(timed_runs, result.table.rows.empty() ? 0 : result.table.rows[0].runs.size());
    std::string text = fmt::format("\n Performance counter stats for {}{}:\n\n", result.subject,
                                   runs > 1 ? fmt::format(" ({} runs)", runs) : "");
    const bool divided = is_divided(result.table);
    const std::string counts = divided               ? task_text(result, layout_)
                               : layout_.metric_only ? grid(result.table, "", "", true)
                                                     : rows(result.table, "", runs > 1, true);
    text += counts;
    if (!result.table.rows.empty() && !counts.empty()) text += '\n';
    if (!layout_.metric_only)
      text += region_text(result.table, layout_) +
              topdown_text(divided ? result.total : result.table, layout_.punctuation);
    return text + (timed_runs > 1 ? footer_of_repeats(result) : footer(result)) + '\n';
  }

 private:
  // perf groups the digits of counts only.
  [[nodiscard]] std::string fraction(std::string plain) const {
    return punctuate(std::move(plain), {.decimal_point = layout_.punctuation.decimal_point});
  }

  [[nodiscard]] std::string fraction(double value, int decimals) const {
    return fraction(fmt::format("{:.{}f}", value, decimals));
  }

  [[nodiscard]] std::string noise(double percent) const {
    return fmt::format("  ( +-{:>6}% )", fraction(percent, 2));
  }

  [[nodiscard]] std::string aggregate(std::string_view id, std::string_view cpus) const {
    const std::size_t width = aggregate_width(layout_.aggregation);
    if (layout_.aggregation == Aggregation::all) return "";
    if (has_free_id(layout_.aggregation)) {
      return fmt::format("{:>{}} ", printable(id), width);
    }
    if (!has_cpus_column(layout_.aggregation)) return fmt::format("{:<{}} ", printable(id), width);
    return fmt::format("{:<{}} {:>4} ", printable(id), width, cpus);
  }

  [[nodiscard]] std::string aggregate(const Row& row) const {
    return aggregate(row.aggregate.id, fmt::format("{}", row.aggregate.cpus));
  }

  [[nodiscard]] std::string aggregate_heading() const {
    const Aggregation by = layout_.aggregation;
    return aggregate(by == Aggregation::thread ? "comm-pid" : aggregate_noun(by), "cpus");
  }

  [[nodiscard]] std::string cgroup(std::string_view name) const {
    return layout_.cgroups ? fmt::format(" {:<16}", printable(name)) : "";
  }

  [[nodiscard]] std::string metric_value(const Metric* metric, std::size_t width) const {
    if (metric == nullptr || !metric->value) return fmt::format("{:>{}}", "n/a", width);
    return fmt::format("{:>{}}{}", fraction(*metric->value, metric->decimals), width,
                       metric->percent ? "%" : "");
  }

  [[nodiscard]] std::string metric_column(const Metric& metric) const {
    // perf keeps a column for the percent sign after every ratio of two decimals.
    const std::size_t width = metric.value && metric.decimals == 2 && !metric.from_table ? 7 : 8;
    return fmt::format(" # {:<8} {}{}{}", metric_value(&metric, width),
                       metric_name_cell(metric, true), marks_cell(metric),
                       metric.over_threshold == true ? " (over threshold)" : "");
  }

  std::string grid(const Table& table, std::string_view time_heading, std::string_view time,
                   bool headed) {
    const MetricGrid grid(table);
    const auto cell = [&](std::size_t column, const std::string& content) {
      return fmt::format("{:>{}}", content,
                         std::max<std::size_t>(grid.headings[column].size() + 2, 18));
    };
    std::string text;
    if (std::exchange(headings_, grid.headings) != grid.headings || headed) {
      text = fmt::format("{}{}{}", time_heading, aggregate_heading(), cgroup("cgroup"));
      for (std::size_t i = 0; i < headings_.size(); ++i) text += cell(i, printable(headings_[i]));
      text += '\n';
    }
    for (const MetricGrid::Line& line : grid.lines) {
      text += fmt::format("{}{}{}", time, aggregate(*line.first), cgroup(line.first->cgroup));
      for (std::size_t i = 0; i < line.cells.size(); ++i)
        text += cell(i, " " + metric_value(line.cells[i], 1));
      text += '\n';
    }
    return text;
  }

  [[nodiscard]] std::string rows(const Table& table, std::string_view time, bool repeated,
                                 bool tree_is_drawn) const {
    std::size_t unit_width = 4;
    for (const Row& row : table.rows) unit_width = std::max(unit_width, unit_cell(row).size());
    std::string text;
    for (const Row& row : table.rows) {
      if (row.aggregate.is_region) continue;
      const std::string start = fmt::format(
          "{}{}", time, layout_.aggregation == Aggregation::region ? "" : aggregate(row));
      std::string count =
          fmt::format("{:>18} {:<{}} {:<32}", punctuate(value_cell(row, 2), layout_.punctuation),
                      printable(unit_cell(row)), unit_width, printable(row.key.label()));
      count += cgroup(row.cgroup);
      const std::vector<const Metric*> metrics = listed_metrics(table, row, tree_is_drawn);
      if (row.for_topdown) {
        count = fmt::format("{:{}}{}", "", 52 + unit_width, cgroup(row.cgroup));
        for (const Metric* metric : metrics) text += start + count + metric_column(*metric) + '\n';
        continue;
      }
      std::string line =
          fmt::format("{}{}{:<{}}", start, count,
                      metrics.empty() ? "" : metric_column(*metrics.front()), kMetricWidth);
      if ((repeated || row.stated_noise) && row.count.counted() && row.noise_percent() > 0) {
        line += noise(row.noise_percent());
      }
      if (!row.count.ran_throughout()) {
        line += fmt::format("  ({}%)", fraction(running_percent_cell(row.count)));
      }
      if (row.count.is_coarse()) {
        line += fmt::format("  (resolution {} ms)",
                            (row.count.resolution_ns + kMillisecond - 1) / kMillisecond);
      }
      if (row.pass > 0) line += fmt::format("  (pass {})", row.pass);
      text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
      for (std::size_t more = 1; more < metrics.size(); ++more) {
        text += fmt::format("{}{:{}}{}\n", start, "", count.size(), metric_column(*metrics[more]));
      }
    }
    return text;
  }

  [[nodiscard]] std::string footer(const Result& result) const {
    const auto line = [&](std::uint64_t ns, const char* what) {
      return fmt::format("{:>18} seconds {}\n", fraction(seconds_cell(ns)), what);
    };
    std::string text = result.timed ? line(result.table.elapsed_ns, "time elapsed") : "";
    if (const auto& times = result.command_times) {
      text += "\n" + line(times->user_ns, "user") + line(times->system_ns, "sys");
    }
    return text;
  }

  [[nodiscard]] std::string footer_of_repeats(const Result& result) const {
    const MeanAndError spread =
        mean_and_error({result.run_elapsed_ns.begin(), result.run_elapsed_ns.end()});
    const double mean = static_cast<double>(spread.mean) / 1e9;
    const double error = spread.standard_error / 1e9;
    // Enough decimals to give the error three significant digits.
    int decimals = 2;
    for (double shifted = error; shifted < 1 && decimals < 9; shifted *= 10) ++decimals;

    std::string text;
    if (layout_.run_table) {
      text = fmt::format("{:>18} Table of individual measurements:\n", '#');
      for (const std::uint64_t ns : result.run_elapsed_ns) {
        const double run = static_cast<double>(ns) / 1e9;
        const double off = run > mean ? run - mean : mean - run;
        const auto bar =
            1 + static_cast<std::size_t>(off > 0 ? std::min(20 * off / mean, 60.0) : 0);
        text += fmt::format("{:>18} ({}{}) {:#<{}}\n", fraction(run, decimals),
                            run < mean ? '-' : '+', fraction(off, decimals), "", bar);
      }
      text += fmt::format("\n{:>18} Final result:\n", '#');
    }
    return text + fmt::format("{:>18} +- {} seconds time elapsed{}\n", fraction(mean, decimals),
                              fraction(error, decimals), noise(spread.percent()));
  }

  Layout layout_;
  std::size_t intervals_ = 0;
  std::vector<std::string> headings_;
};

}  // namespace

std::unique_ptr<Report> text_report(Layout layout) {
  return std::make_unique<TextReport>(std::move(layout));
}

}  // namespace forge_stat::report
