#pragma once

#include <vector>

#include "count/meter.hpp"
#include "count/places.hpp"
#include "count/tally.hpp"
#include "result/table.hpp"

namespace forge_stat::impl {

struct RowOptions {
  Aggregation aggregation = Aggregation::all;
  int cache_level = 0;
  bool merge_pmus = true;
  bool scale = true;
};

// The rows that a meter's counts are shown in, waiting for their numbers.
class Sheet {
 public:
  Sheet(const Meter& meter, const RowOptions& options, const Roots& roots);

  [[nodiscard]] Table total(const Snapshot& end) const;
  [[nodiscard]] Table interval(const Snapshot& before, const Snapshot& after) const;

 private:
  struct Line {
    Row row;
    Tally tally;
    bool known_only_at_exit = false;
  };

  void add_lines(std::size_t event, const SpotsOfPlace& place, const RowOptions& options);
  [[nodiscard]] Table fill(const Snapshot& before, const Snapshot& after) const;

  const Meter& meter_;
  bool scale_;
  std::vector<Line> lines_;
};

}  // namespace forge_stat::impl
