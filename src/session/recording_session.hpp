#pragma once

#include <optional>
#include <string>

#include "analysis/analyser_set.hpp"
#include "session/observer.hpp"

namespace forge_stat::session {

// What `analyze` reads, and what it looks for.
struct RecordingSpec {
  std::string path;  // "-" is standard input.
  analysis::AnalyserRequests analysers = analysis::analyser_requests();
  bool with_summary = false;  // Even if none of its flags asks for it.
  std::optional<std::uint64_t> skip_ns;
  std::optional<std::uint64_t> duration_ns;
};

// Feeds a recording to the analysers that a live session would feed. All of it throws Error.
class RecordingSession {
 public:
  explicit RecordingSession(const RecordingSpec& spec)
      : spec_(spec), analysers_(spec.analysers, spec.with_summary) {}

  Result run(RunObserver& observer);
  // The analysers' own files, which may be slow to write. Returns further diagnostics.
  Diagnostics write_files(const Result& result);

 private:
  trace::TraceFacts read(RunObserver& observer);

  const RecordingSpec& spec_;
  analysis::AnalyserSet analysers_;
};

}  // namespace forge_stat::session
