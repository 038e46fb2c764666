#pragma once

#include <string>
#include <vector>

#include "result/region_rows.hpp"
#include "session/instruments/regions/thread_model.hpp"

namespace forge_stat::session {

// What the markers have left in the shared memory.
struct RecordedRegions {
  struct Region {
    std::string id;
    RegionSum sum;
    bool lacks_calls = false;
  };
  std::vector<Region> regions;  // In the order that they were first begun.
  RegionSlices slices;
  Diagnostics diagnostics;
};

// Sums the threads' records, apart for each thread, process or name if `by` says so. The program
// may have written over the memory, so `request` is our own copy, and every offset is checked.
RecordedRegions read_regions(const markers::SharedMemory& shared, const markers::Request& request,
                             Aggregation by);

}  // namespace forge_stat::session
