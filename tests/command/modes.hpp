#pragma once

// The ways to run forge-stat. Each surrounds the same known work with other work, in time or in
// other tasks, that must not be counted.

#include "command/driver.hpp"

namespace forge_stat {

inline constexpr int kOutsideCalls = 77;

struct Cell {
  std::string options;
  std::string work;     // The steps to count.
  std::string outside;  // The steps to leave out.
  Words environment;    // Of forge-stat.
  std::uint64_t delay_ms = 400;

  [[nodiscard]] std::string inside(std::string_view reading = "usage") const {
    return fmt::format("{0} {1} {0}", reading, work);
  }
};

// Upper bounds, for a mode that also counts whatever else runs on the machine.
struct Company {
  double calls = 0;
  double cpus = 0;
};

struct Measured {
  Finished finished;
  CsvRows rows;     // Only if the status is 0.
  std::string out;  // Has the workload's own readings, before and after each run of the work.
  std::optional<Company> company;
};

Measured plain(const Cell& cell);
Measured repeated(const Cell& cell);
Measured all_cpus(const Cell& cell);
Measured in_cgroup(const Cell& cell);
// The work is a live child's, and the rows are the sums of the intervals.
Measured intervals(const Cell& cell);
Measured delayed(const Cell& cell);
Measured controlled(const Cell& cell);
Measured process(const Cell& cell);
Measured thread(const Cell& cell);

// What the work took, by the workload's own readings.
Times mean_gain(const std::vector<Times>& readings);

}  // namespace forge_stat
