#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/capture.hpp"
#include "cli/output.hpp"
#include "cli/stat_options.hpp"
#include "cli/trace_reports.hpp"

namespace forge_stat::impl {

// Sampling beside the counts, from the options to the reports. All runs add up in one trace.
class LiveTrace {
 public:
  // Samples the cgroups that `counted` counts, if any. Throws Error for a bad event or field.
  LiveTrace(const Machine& machine, const StatOptions& options, const Target& target,
            const Plan& counted);

  [[nodiscard]] const SamplingPlan& plan() const { return plan_; }
  [[nodiscard]] Capture& capture() { return capture_; }
  [[nodiscard]] TraceReports& reports() { return reports_; }

  // For each run, while its command, if any, still waits to exec. Throws Error.
  void attach(const Target& target, const Workload* command, bool on_exec);

  void start();
  void stop();

  // The notes that are known before anything is sampled.
  [[nodiscard]] Diagnostics diagnostics_so_far() const;

  // What was sampled since the last interval, as text.
  std::string interval(std::uint64_t time_ns);

  // Puts the reports and their notes into the result.
  void finish(Result& result);

 private:
  void require_known_fields();

  const StatOptions& options_;
  const SamplingPlan plan_;
  TraceReports reports_;
  Capture capture_;
  Focus focus_;
};

}  // namespace forge_stat::impl
