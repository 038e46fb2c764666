#include "report/timeline/timeline_file.hpp"

namespace forge_stat::report {

TimelineFile::TimelineFile(const std::string& path, std::uint64_t long_wait_ns) : file_(path) {
  ByteOutput output = file_.output();
  writer_ = path.ends_with(".html") ? html_timeline(std::move(output), long_wait_ns)
                                    : trace_event_timeline(std::move(output), long_wait_ns);
}

Diagnostics TimelineFile::finish(const TimelineWriter::Ending& ending) {
  Diagnostics diagnostics = writer_->finish(ending);
  file_.commit();
  return diagnostics;
}

}  // namespace forge_stat::report
