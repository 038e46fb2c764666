#pragma once

#include "report/timeline/timeline_writer.hpp"
#include "result/region_rows.hpp"

namespace forge_stat::analysis {

// Draws each call on its thread. A thread that the trace has not shown is added to `ending`.
void draw_regions(const RegionSlices& regions, report::TimelineWriter& writer,
                  report::TimelineWriter::Ending& ending);

}  // namespace forge_stat::analysis
