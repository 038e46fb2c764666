#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/analyser.hpp"
#include "analysis/field_reader.hpp"
#include "analysis/summary/field_counter.hpp"
#include "analysis/summary/span_pairer.hpp"
#include "trace/facts.hpp"

namespace forge_stat::analysis {

struct SummaryOptions {
  std::vector<std::string> fields;
  std::vector<SpanRequest> spans;
};

// Sums up whatever events a trace has, in memory that does not grow with its length.
class SummaryAnalyser final : public Analyser {
 public:
  explicit SummaryAnalyser(SummaryOptions options);

  [[nodiscard]] bool needs_order() const override { return tracks_names_ || !pairers_.empty(); }
  [[nodiscard]] bool needs_details() const override {
    return !options_.fields.empty() || !options_.spans.empty();
  }
  bool declare(const trace::EventType& event) override;
  void take(const trace::Record& record) override;

  void add_needed_events(NeededEvents& events) const override;
  void diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const override;
  void require_all_found() const override;
  std::string interval(const TraceInterval& interval) override;
  SectionPtr finish(const TraceEnd& end) override;
  [[nodiscard]] bool shows_pids() const override;

  // What happened since this was last called. Every record up to now must have been taken.
  SampledEvents next_interval(const trace::TraceFacts& facts);
  [[nodiscard]] TraceSummary summary(const trace::TraceFacts& facts,
                                     Diagnostics& diagnostics) const;

 private:
  struct FieldUse {
    std::size_t request;
    FieldReader reader;
    FieldCounter counter;
  };
  struct SpanUse {
    std::size_t request;
    bool starts;
    std::optional<FieldReader> key;
    bool may_nest = false;
  };
  // Copied from the EventType, which its source does not keep to the end.
  struct Seen {
    std::string name;
    bool shown = false;
    bool has_uses = false;
    bool period_is_time = false;
    bool skips_hits = false;                    // Some sample stands for more than one.
    std::optional<std::uint64_t> usual_period;  // For samples that do not say.
    std::uint64_t samples = 0;
    std::vector<FieldUse> fields;
    std::vector<SpanUse> spans;
  };

  void add_span_uses(const trace::EventType& event, Seen& seen);
  void use_sample(Seen& seen, const trace::Record& sample);
  void require_span_event(std::size_t request, bool starts) const;
  [[nodiscard]] SampledEvents events_so_far(const trace::TraceFacts& facts) const;
  [[nodiscard]] CpuActivity cpu_activity() const;
  void add_fields(TraceSummary& summary, Diagnostics& diagnostics) const;
  [[nodiscard]] bool is_span_sampled(std::size_t request, const trace::TraceFacts& facts) const;
  [[nodiscard]] SpanProfile span_profile(std::size_t request, const trace::TraceFacts& facts,
                                         Diagnostics& diagnostics) const;

  const SummaryOptions options_;
  bool tracks_names_ = false;
  TaskNames names_;
  std::vector<Seen> seen_;  // By EventType::index.
  std::set<std::string> field_names_;
  std::vector<SpanPairer> pairers_;
  std::vector<bool> ends_everywhere_;  // These two are by request.
  std::vector<std::uint64_t> by_cpu_;
  std::uint64_t first_ns_ = UINT64_MAX;
  std::uint64_t last_ns_ = 0;

  SampledEvents at_last_interval_;
  std::vector<SampledEvents> intervals_;
  std::size_t intervals_omitted_ = 0;
};

}  // namespace forge_stat::analysis
