#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/counts/report.hpp"

namespace forge_stat::report {

// For a table with a line for each task or region: a column for each event, then for each metric.
class CountColumns {
 public:
  // `events` has a row for each, and may have several. The metrics are those of `table`.
  CountColumns(std::span<const Row* const> events, const Table& table, const Layout& layout);

  void add_headings(std::vector<std::string>& headings) const;
  // `owner` has the line's rows and their metrics. Without one, the line shows no metrics.
  void add_cells(std::span<const Row* const> line, const Table* owner,
                 std::vector<std::string>& cells) const;

  [[nodiscard]] std::string count_text(const Row& row) const;

 private:
  [[nodiscard]] std::string metric_text(const Metric& metric) const;
  [[nodiscard]] std::string fraction(std::string number) const;

  const Layout& layout_;
  std::vector<const Row*> events_;
  std::vector<std::string> metrics_;
};

}  // namespace forge_stat::report
