#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "result/table.hpp"

namespace forge_stat::session {

// Gathers the tables of a command's runs into one table of means.
class Repeats {
 public:
  void add(const Table& run, const Diagnostics& diagnostics = {});

  [[nodiscard]] const std::vector<std::uint64_t>& elapsed_ns() const { return elapsed_ns_; }

  // A row is counted if it was in any run. Its `runs` tells which.
  [[nodiscard]] Table mean() const;

 private:
  struct Sums {
    __uint128_t raw = 0;
    __uint128_t enabled_ns = 0;
    __uint128_t running_ns = 0;
    MarkerCost markers;
    double processes = 0;
    std::vector<bool> in_run;
  };

  std::size_t index_of(const Row& row, std::size_t likely);

  std::vector<Row> rows_;
  std::map<std::tuple<std::size_t, std::string, std::string>, std::size_t> positions_;
  std::size_t indexed_ = 0;  // So many rows are in `positions_`. Most runs need none.
  std::vector<Sums> sums_;
  std::vector<std::uint64_t> elapsed_ns_;
  // For counts that are divided among tasks, the events for which each run knew every name.
  std::vector<std::set<std::size_t>> divided_;
  std::vector<bool> left_regions_out_;
};

}  // namespace forge_stat::session
