#pragma once

#include <optional>
#include <vector>

#include "analysis/gpu_analyser.hpp"
#include "analysis/sched_analyser.hpp"
#include "analysis/summariser.hpp"
#include "cli/flags.hpp"

namespace forge_stat::impl {

// What is wanted from a trace, live or recorded.
struct ReportOptions {
  SummaryRequest summary;
  bool sched = false;
  bool gpu = false;
};

std::vector<Flag> report_flags(ReportOptions& options);

// The analysers that the options ask for, behind one sink.
class TraceReports final : public Sink {
 public:
  TraceReports(const ReportOptions& options, bool with_summary);

  [[nodiscard]] bool needs_order() const override;
  bool declare(const EventType& event) override;
  void take(const Record& record) override {
    for (Sink* sink : sinks_) sink->take(record);
  }

  // This, or the only analyser: one call fewer for each record.
  Sink& sink() { return sinks_.size() == 1 ? *sinks_.front() : *this; }

  // CPUs that are sampled, even if nothing happens on them.
  void expect_cpus(const CpuSet& cpus);

  // Throws Error if a field or an event that the options name has not been declared.
  void require_all_found() const;

  // Nothing without a summary. Every record up to now must have been taken.
  std::optional<SampledEvents> interval(const TraceFacts& facts);

  // Puts the reports, and the notes on the trace, into the result.
  void finish(const TraceFacts& facts, Result& result, const Focus& focus = {});

 private:
  std::optional<Summariser> summariser_;
  std::optional<SchedAnalyser> sched_;
  std::optional<GpuAnalyser> gpu_;
  std::vector<Sink*> sinks_;
};

}  // namespace forge_stat::impl
