#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/atomic_file.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::report {

enum class TimelineFormat : std::uint8_t { json, gzipped_json, html };

// By the name's ending.
std::optional<TimelineFormat> timeline_format(std::string_view path);

class GzipStream;

// The file of --timeline, and the writer of its format.
class TimelineFile {
 public:
  // Throws Error now if the file could not be written later.
  TimelineFile(const std::string& path, std::uint64_t long_wait_ns);
  TimelineFile(const TimelineFile&) = delete;
  TimelineFile& operator=(const TimelineFile&) = delete;
  ~TimelineFile();

  [[nodiscard]] TimelineWriter& writer() { return *writer_; }

  // Returns the writer's diagnostics. Throws Error, and then leaves an older file as it was.
  Diagnostics finish(const TimelineWriter::Ending& ending);

 private:
  AtomicFile file_;
  std::unique_ptr<GzipStream> gzip_;
  std::unique_ptr<TimelineWriter> writer_;
};

}  // namespace forge_stat::report
