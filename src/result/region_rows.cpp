#include "result/region_rows.hpp"

#include <algorithm>
#include <map>

namespace forge_stat::inline result {
namespace {

constexpr Code<Names> kMarkerCostIncluded{
    "marker_cost_included", Severity::note,
    "in some regions, over 1% of {} may be the markers' own cost, which varies and so cannot be "
    "taken off: mark longer stretches"};

// A file may hold any id, and each level of the tree costs its length.
constexpr std::size_t kDeepestLine = 100;

class TreeBuilder {
 public:
  void add(const Row& row) {
    if (lines_[last_].id != row.aggregate.id || last_ == 0) last_ = line_of(row.aggregate.id);
    RegionLine& line = lines_[last_];
    if (row.role == Role::calls) {
      line.calls = &row;
    } else {
      line.counts.push_back(&row);
    }
  }

  void list(std::size_t parent, std::vector<RegionLine>& ordered) {
    for (const std::size_t child : children_[parent]) {
      if (lines_[parent].is_region()) lines_[child].parent = lines_[parent].id;
      ordered.push_back(lines_[child]);
      list(child, ordered);
    }
  }

 private:
  std::size_t line_of(std::string_view id) {
    std::size_t line = 0;
    std::string name;
    for (std::size_t at = 0, depth = 0; at <= id.size(); ++at) {
      if (at < id.size() && (id[at] != '/' || depth == kDeepestLine)) {
        if (id[at] == '\\' && at + 1 < id.size()) ++at;
        name += id[at];
        continue;
      }
      const auto [known, added] = positions_.try_emplace(id.substr(0, at), lines_.size());
      if (added) {
        lines_.push_back({std::string(known->first), name, "", depth});
        children_[line].push_back(known->second);
      }
      line = known->second;
      name.clear();
      ++depth;
    }
    return line;
  }

  std::vector<RegionLine> lines_{1};  // The first is the root.
  std::map<std::string_view, std::size_t> positions_;
  std::map<std::size_t, std::vector<std::size_t>> children_;
  std::size_t last_ = 0;
};

}  // namespace

std::string region_id(std::string_view parent_id, std::string_view name) {
  std::string id(parent_id);
  if (!id.empty()) id += '/';
  for (const char each : name) {
    if (each == '/' || each == '\\') id += '\\';
    id += each;
  }
  return id;
}

Row calls_row(std::string id) {
  constexpr std::size_t kAfterEveryEvent = std::size_t{1} << 30;
  return {.event = kAfterEveryEvent,
          .key = {std::string(kCallsName)},
          .role = Role::calls,
          .aggregate = {.id = std::move(id), .cpus = 1, .is_region = true}};
}

bool has_regions(const Table& table) {
  return std::ranges::any_of(table.rows, [](const Row& row) { return row.aggregate.is_region; });
}

std::vector<RegionLine> region_tree(const Table& table) {
  TreeBuilder builder;
  for (const Row& row : table.rows) {
    if (row.aggregate.is_region) builder.add(row);
  }
  std::vector<RegionLine> ordered;
  builder.list(0, ordered);
  return ordered;
}

void RegionSlices::append(const RegionSlices& later) {
  for (const RegionSlice& slice : later.slices)
    slices.emplace_back(slice).site += static_cast<std::uint32_t>(sites.size());
  sites.insert(sites.end(), later.sites.begin(), later.sites.end());
}

Diagnostics diagnose_marker_cost(const Table& table) {
  Names names;
  for (const Row& row : table.rows) {
    const MarkerCost& cost = row.count.markers;
    if (row.count.counted() && !row.for_topdown &&
        (cost.included > row.count.value / 100 || cost.unknown) &&
        std::ranges::count(names, row.key.label()) == 0)
      names.push_back(row.key.label());
  }
  return names.empty() ? Diagnostics() : Diagnostics{kMarkerCostIncluded(names)};
}

}  // namespace forge_stat::inline result
