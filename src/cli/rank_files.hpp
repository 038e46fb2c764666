#pragma once

#include <string>

#include "cli/stat_options.hpp"
#include "result/result.hpp"

namespace forge_stat::cli {

// This process's file in the folder of --export-dir.
class RankExport {
 public:
  // Makes the folder. Throws Error now if the file could not be written later.
  explicit RankExport(const std::string& folder);

  // Replaces the file of an earlier run, but never that of a process that ran beside this one.
  // Throws Error.
  void write(const Result& result) const;

 private:
  std::string folder_;
  std::string stem_;
  std::string earlier_;  // Tells the file that was there at the start from any later one.
};

// Under a launcher, tells the user about each output file that every rank would write.
void warn_of_shared_files(const StatOptions& options);

}  // namespace forge_stat::cli
