#pragma once

#include <optional>
#include <vector>

#include "analysis/gpu_analyser.hpp"
#include "analysis/sched_analyser.hpp"
#include "analysis/summariser.hpp"
#include "analysis/timeline_feed.hpp"
#include "cli/flags.hpp"
#include "cli/timeline_file.hpp"
#include "result/result.hpp"

namespace forge_stat::impl {

// What is wanted from a trace, live or recorded.
struct ReportOptions {
  SummaryRequest summary;
  bool sched = false;
  bool gpu = false;
  std::optional<std::string> timeline;
  std::optional<std::uint64_t> long_wait_ns;

  [[nodiscard]] bool needs_sched() const { return sched || timeline; }
  [[nodiscard]] bool needs_gpu() const { return gpu || timeline; }

  // Throws Error for flags that make no sense together.
  void check() const;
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

  // For the timeline, if there is one: the counts of an interval.
  void draw_counts(const Table& table, std::uint64_t from_ns, std::uint64_t to_ns);

  // After finish(). `counts` and `notes` are shown with the reports. Returns further notes, and
  // throws Error if the file cannot be written.
  Diagnostics write_timeline(std::string title, std::string_view counts,
                             std::span<const Diagnostic> diagnostics);

 private:
  void finish_sched(const TraceFacts& facts, const Focus& focus, Result& result);

  const ReportOptions options_;
  std::optional<Summariser> summariser_;
  std::optional<SchedAnalyser> sched_;
  std::optional<GpuAnalyser> gpu_;
  std::optional<TimelineFile> timeline_;
  std::optional<TimelineFeed> feed_;
  TimelineWriter::Ending ending_;
  std::vector<Sink*> sinks_;
};

}  // namespace forge_stat::impl
