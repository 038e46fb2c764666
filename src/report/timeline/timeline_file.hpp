#pragma once

#include <memory>
#include <string>

#include "report/report_file.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::report {

// Whether the name's ending is that of one of the formats.
inline bool is_timeline_name(std::string_view path) {
  return path.ends_with(".html") || path.ends_with(".json") || path.ends_with(".json.gz");
}

// The file of --timeline, and the writer of its format.
class TimelineFile {
 public:
  // Throws Error now if the file could not be written later.
  TimelineFile(const std::string& path, std::uint64_t long_wait_ns);

  [[nodiscard]] TimelineWriter& writer() { return *writer_; }

  // Returns the writer's diagnostics. Throws Error, and then leaves an older file as it was.
  Diagnostics finish(const TimelineWriter::Ending& ending);

 private:
  ReportFile file_;
  std::unique_ptr<TimelineWriter> writer_;
};

}  // namespace forge_stat::report
