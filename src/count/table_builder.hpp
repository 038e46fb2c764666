#pragma once

#include <vector>

#include "count/aggregates.hpp"
#include "count/meter.hpp"
#include "count/row_sum.hpp"
#include "result/table.hpp"

namespace forge_stat::count {

struct RowOptions {
  Aggregation aggregation = Aggregation::all;
  int cache_level = 0;
  bool merge_pmus = true;
  bool scale = true;
  bool percore_show_thread = false;
};

// Lays out the rows for a meter once, and then makes a Table of them from any snapshots.
class TableBuilder {
 public:
  TableBuilder(const Meter& meter, const RowOptions& options, const Roots& roots);

  // What the layout alone tells about the rows.
  [[nodiscard]] Diagnostics diagnostics() const;
  [[nodiscard]] Table total(const Snapshot& end) const;
  [[nodiscard]] Table interval(const Snapshot& before, const Snapshot& after) const;
  // What each row of its tables is made from.
  [[nodiscard]] std::vector<const RowSum*> row_sums() const;

 private:
  struct PendingRow {
    Row row;
    RowSum row_sum;
    bool known_only_at_exit = false;
  };

  void add_rows(std::size_t event, const AggregateMembers& aggregate, const RowOptions& options);
  [[nodiscard]] Table fill(const Snapshot& before, const Snapshot& after) const;

  const Meter& meter_;
  bool scale_;
  std::vector<PendingRow> rows_;
};

}  // namespace forge_stat::count
