#include "report/counts/spread_text.hpp"

#include "base/format.hpp"
#include "report/counts/cells.hpp"
#include "report/text_table.hpp"

namespace forge_stat::report {

std::string spread_text(const Table& table, const Punctuation& punctuation) {
  TextTable lines({"<event", "ranks", "min", "mean", "max", "<unit", "imbalance", "<max at"});
  for (const Row& row : table.rows) {
    if (!row.ranks || row.ranks->count == 0 || row.for_topdown) continue;
    // The tree of regions has said all there is to say of these.
    if (row.aggregate.is_region && row.ranks->min == row.ranks->max &&
        (row.ranks->count == 1 || row.role == Role::calls))
      continue;
    const SpreadCells cells = spread_cells(row, 2);
    const std::string& host = row.ranks->max_host;
    lines.add({Quantity{row.key, row.aggregate.id, row.cgroup}.label(),
               fmt::format("{}", row.ranks->count), punctuate(cells.min, punctuation),
               punctuate(cells.mean, punctuation), punctuate(cells.max, punctuation),
               std::string(unit_cell(row)),
               cells.imbalance.empty() ? "-" : punctuate(cells.imbalance, punctuation) + "%",
               cells.max_rank.empty() ? host : fmt::format("rank {} on {}", cells.max_rank, host)});
  }
  return lines.empty() ? "" : " Over the ranks:\n\n" + lines.text() + "\n";
}

}  // namespace forge_stat::report
