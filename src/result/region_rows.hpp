#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "result/table.hpp"

// The rows of marked regions. They share a table with those of the whole run, and their id is the
// path of names down to the region: "solve/sweep". Under --per-thread or --per-rank it starts with
// the thread or the rank. A slash or a backslash within a name follows a backslash.
namespace forge_stat::inline result {

std::string region_id(std::string_view parent_id, std::string_view name);

// Each region has one row that counts its calls, before its others.
Row calls_row(std::string id);
inline constexpr std::string_view kCallsName = "calls";
// The reason of a row whose region has no finished call. Another diagnostic tells of that.
inline constexpr std::string_view kNoCallEnded = "no call of the region ended";

// After this warning, a region that a run or a rank lacks need not have counted 0 there.
inline constexpr Code<std::string> kRegionsLeftOut{
    "regions_left_out", Severity::warning, "some calls of regions are left out, because {}"};
inline bool says_regions_left_out(const Diagnostic& each) {
  return each.code == kRegionsLeftOut.name;
}

bool has_regions(const Table& table);

// A region, or else the thread, process or rank that those after it belong to.
struct RegionLine {
  std::string id;
  std::string name;
  std::string parent;  // The id of the region around it, if any.
  std::size_t depth = 0;
  const Row* calls = nullptr;
  std::vector<const Row*> counts;

  [[nodiscard]] bool is_region() const { return calls != nullptr || !counts.empty(); }
};

// Each comes before those within it, and otherwise in the order of the rows.
std::vector<RegionLine> region_tree(const Table& table);

// A note on the events of which the markers' own cost is a part that matters.
Diagnostics diagnose_marker_cost(const Table& table);

// One call of a region, for a timeline.
struct RegionSlice {
  std::uint64_t from_ns = 0;  // On the monotonic clock.
  std::uint64_t to_ns = 0;
  std::uint32_t site = 0;
};

struct RegionSlices {
  // A region of one thread.
  struct Site {
    std::string name;
    std::size_t depth = 0;
    int pid = 0;
    int tid = 0;
    std::string thread_name;
  };
  std::vector<Site> sites;
  std::vector<RegionSlice> slices;  // Those of one thread are in the order that they began.

  void append(const RegionSlices& later);
};

}  // namespace forge_stat::inline result
