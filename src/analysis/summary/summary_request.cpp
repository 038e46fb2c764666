#include <algorithm>

#include "analysis/analyser_set.hpp"
#include "analysis/summary/summary_analyser.hpp"
#include "base/text.hpp"

namespace forge_stat::analysis {
namespace {

template <typename Item>
void add_within_limit(std::vector<Item>& items, Item item, const FlagUse& use) {
  constexpr std::size_t kMost = 16;
  if (items.size() == kMost) {
    throw Error(fmt::format("{} may be given at most {} times", use.spelling, kMost));
  }
  items.push_back(std::move(item));
}

class SummaryRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return kSummary; }
  [[nodiscard]] bool wanted() const override {
    return !options_.fields.empty() || !options_.spans.empty();
  }

  std::vector<Flag> flags() override {
    const auto add_fields = [this](const FlagUse& use) {
      for (const std::string_view field : split(use.value, ',')) {
        if (trim(field).empty()) throw use.invalid("the name of a field, or comm, pid, tid or cpu");
        add_within_limit(options_.fields, std::string(trim(field)), use);
      }
    };
    const auto add_span = [this](const FlagUse& use) {
      add_within_limit(options_.spans, SpanRequest::parse(use.value), use);
    };
    return {{"trace-by", 0, "FIELD", "top values and quantiles of a field, or of comm, pid or cpu",
             add_fields, kOurs},
            {"trace-span", 0, "A,B[,KEY]", "time from tracepoint A to B, by thread or by a field",
             add_span, kOurs}};
  }

  void check(bool has_events) const override {
    if (has_events || options_.fields.empty() || !options_.spans.empty()) return;
    throw Error("--trace-by needs events to sample: name them with --trace");
  }

  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view, const Analysers&) const override {
    return std::make_unique<SummaryAnalyser>(options_);
  }

 private:
  SummaryOptions options_;
};

}  // namespace

std::unique_ptr<AnalyserRequest> summary_request() { return std::make_unique<SummaryRequest>(); }

std::string SummaryAnalyser::interval(const TraceInterval& interval) {
  interval.sections.push_back(
      summary_interval_section(next_interval(interval.facts), interval.time_ns));
  return "";
}

SectionPtr SummaryAnalyser::finish(const TraceEnd& end) {
  TraceSummary report = summary(end.facts, end.diagnostics);
  report.coverage = end.focus.target;
  if (report.total.timed) end.window_ns = report.total.window_ns;
  return summary_section(std::move(report));
}

bool SummaryAnalyser::shows_pids() const {
  const auto is_pid = [](const std::string& name) { return name == "pid" || name == "common_pid"; };
  return std::ranges::any_of(options_.fields, is_pid) ||
         std::ranges::any_of(options_.spans, is_pid, &SpanRequest::key);
}

}  // namespace forge_stat::analysis
