#pragma once

#include <memory>
#include <string>

#include "base/atomic_file.hpp"
#include "report/byte_output.hpp"

namespace forge_stat::report {

class GzipStream;

// An AtomicFile that is written in pieces, and is compressed if its name ends in .gz.
class ReportFile {
 public:
  // Throws Error now if the file could not be written later.
  explicit ReportFile(const std::string& path);
  ~ReportFile();

  [[nodiscard]] ByteOutput output();

  // Throws Error, and then leaves an older file as it was.
  void commit();

 private:
  AtomicFile file_;
  std::unique_ptr<GzipStream> gzip_;
};

}  // namespace forge_stat::report
