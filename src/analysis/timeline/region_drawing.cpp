#include "analysis/timeline/region_drawing.hpp"

#include <algorithm>
#include <map>

namespace forge_stat::analysis {

void draw_regions(const RegionSlices& regions, report::TimelineWriter& writer,
                  report::TimelineWriter::Ending& ending) {
  // A program in a pid namespace of its own gives other ids than the trace, and gets new rows.
  std::map<std::pair<int, int>, report::TaskIndex> tasks;
  for (report::TaskIndex index = 0; index < ending.tasks.size(); ++index) {
    const auto& [pid, tid, comm] = ending.tasks[index].name;
    if (pid && tid && ending.tasks[index].in_focus) tasks[{*pid, *tid}] = index;
  }
  for (const auto& [from_ns, to_ns, position] : regions.slices) {
    const RegionSlices::Site& site = regions.sites[position];
    const auto [entry, is_new] = tasks.try_emplace({site.pid, site.tid}, ending.tasks.size());
    if (is_new) ending.tasks.push_back({{site.pid, site.tid, site.thread_name}});
    ending.tasks[entry->second].has_regions = true;
    ending.start_ns = ending.end_ns == 0 ? from_ns : std::min(ending.start_ns, from_ns);
    ending.end_ns = std::max(ending.end_ns, to_ns);
    writer.region(entry->second, site.name, site.depth, from_ns, to_ns);
  }
}

}  // namespace forge_stat::analysis
