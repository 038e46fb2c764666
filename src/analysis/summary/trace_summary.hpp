#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/distribution.hpp"
#include "analysis/focus.hpp"
#include "result/section.hpp"
#include "trace/facts.hpp"

namespace forge_stat::analysis {

// Samples a second. Nothing over an empty window.
inline std::optional<double> rate_of(std::uint64_t samples, std::uint64_t window_ns) {
  if (window_ns == 0) return std::nullopt;
  return static_cast<double>(samples) * 1e9 / static_cast<double>(window_ns);
}

struct SampledEvent : trace::TraceFacts::Event {
  std::string name;
  std::uint64_t samples = 0;

  // Such an event is shown even where a long list is cut.
  [[nodiscard]] bool troubled() const { return !unsupported.empty() || lost > 0U; }
};

struct SpanProfile {
  std::string start;
  std::string end;
  std::string key;  // Empty when they are paired by thread.
  Latencies pairs;
  std::uint64_t unpaired_starts = 0;
  std::uint64_t unpaired_ends = 0;
  bool ends_everywhere = false;  // They come from any task, so those without a start are ignored.
  bool sampled = true;  // Otherwise one of its events could not be, and the numbers mean nothing.
  std::uint64_t open = 0;  // At the end of an interval, which does not count them as unpaired.
};

// The events of a window, most sampled first.
struct SampledEvents {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t window_ns = 0;  // Less than end - start if sampling was off for some of that.
  std::uint64_t samples = 0;
  std::optional<std::uint64_t> lost;  // Nothing when the trace would not show a loss.
  std::vector<SampledEvent> events;
  bool timed = true;               // Otherwise the window is unknown.
  std::vector<SpanProfile> spans;  // For an interval: those that ended in it.
};

struct CpuActivity {
  struct Cpu {
    int cpu = 0;
    std::uint64_t samples = 0;
  };
  std::size_t observed = 0;  // CPUs with any sample.
  double median_samples = 0;
  std::vector<Cpu> top;  // Busiest first.
};

// Some of an event's samples, and the sum of their periods.
struct Share {
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;

  Share& operator+=(const Share& other) {
    samples += other.samples;
    weight += other.weight;
    return *this;
  }
};

struct FieldProfile {
  // What a sample's weight is.
  enum class Weights : std::uint8_t {
    one,      // Every event was sampled.
    periods,  // The events since the sample before, so shares and quantiles are estimates.
    time,     // Nanoseconds. Every hit was sampled.
    unknown,  // The trace lacks the periods, so everything goes by the samples.
  };
  struct Value : Share {
    std::string text;
    std::optional<WideNumber> number;  // Of an integer field, even if `text` is hexadecimal.
  };
  struct Quantiles {
    WideNumber min = 0;
    WideNumber p50 = 0;
    WideNumber p90 = 0;
    WideNumber p99 = 0;
    WideNumber max = 0;
    bool exact = true;  // Otherwise those between the ends are within 1%.
  };
  struct Bar : Share {
    WideNumber from = 0;
    WideNumber to = 0;  // Inclusive.
  };

  std::string event;
  std::string field;
  Weights weights = Weights::one;
  bool addresses = false;
  Share total;
  std::vector<Value> top;  // The heaviest first.
  // If the values were too many to keep, how far each of `top` may lie below the truth.
  Share undercount;
  std::optional<Quantiles> quantiles;
  std::vector<Bar> histogram;

  // What `top` leaves out.
  [[nodiscard]] Share rest() const {
    Share shown;
    for (const Value& value : top) shown += value;
    return {total.samples - shown.samples, total.weight - shown.weight};
  }
};

struct TraceSummary {
  bool live = false;  // The window is then the time enabled, not from the first sample to the last.
  bool truncated = false;
  Coverage coverage;
  SampledEvents total;
  CpuActivity cpus;
  std::vector<FieldProfile> fields;
  std::size_t fields_omitted = 0;
  std::vector<SpanProfile> spans;
  std::vector<SampledEvents> intervals;
  std::size_t intervals_omitted = 0;
};

std::string summary_text(const TraceSummary& summary);
SectionPtr summary_section(TraceSummary report);

// One interval of -I, as comment lines, so that they can stand between the rows of the counts.
std::string interval_summary_text(const SampledEvents& interval, std::uint64_t time_ns);
SectionPtr summary_interval_section(SampledEvents interval, std::uint64_t time_ns);

}  // namespace forge_stat::analysis
