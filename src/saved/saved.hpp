#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forge_stat/error.hpp"
#include "report/saved/saved_result.hpp"

// Reads results back: our own, perf's, and those of a job's ranks. docs/saved-results.md and
// docs/clusters.md describe them.
namespace forge_stat::saved {

using report::SavedInterval;

struct Saved {
  Result result;
  std::vector<SavedInterval> intervals;
  bool merged = false;  // From the files of a job. Its metrics have no values until restore().
};

struct MergeOptions {
  Aggregation rows_by = Aggregation::all;  // Or by rank, or by host.
  std::optional<std::string> job;          // Which to take, if the files are of several.
};

// A file that was named, and cannot be read. Its code is an errno, or 0 if the content is at fault.
struct Unreadable : Error {
  Unreadable(const std::string& path, const Error& error);
  std::string cause;
};

// The content of a file of --export-json, of `perf stat record`, or of `perf stat -x` or `-j`.
// Throws Error, which does not name the file.
Saved parse_saved(std::string_view content);

// One such file, where "-" is standard input; or the sum of several, or of those in a folder.
// Throws Error.
Saved read_saved(std::span<const std::string> paths, const MergeOptions& options = {});

// What was found wrong with perf's text, or with the files of a job.
Diagnostics warnings_of_reading(const Result& result);

// Why a result that was merged may not hold exactly the work of one job. Nothing if it does.
std::optional<std::string> what_job_lacks(const Result& result);

struct RestoreOptions {
  std::vector<std::string> formulas;  // The arguments of -M.
  bool derived_columns = false;
  bool steady_columns = false;  // Derived columns as --metric-only needs them.
};

// Works out what a file leaves unsaid and printing needs, and adds new metrics. Throws Error for a
// formula that the counts cannot feed.
void restore(Saved& saved, const RestoreOptions& options);

}  // namespace forge_stat::saved
