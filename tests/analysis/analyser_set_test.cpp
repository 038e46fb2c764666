#include <gtest/gtest.h>

#include "analysis/analyser_set.hpp"
#include "report/json.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::analysis {
namespace {

// All that a new analyser has to bring. CONTRIBUTING.md walks through it.

constexpr Code<std::uint64_t> kFewSamples{"few_samples", Severity::note, "only {} samples"};

std::string count_text(const std::uint64_t& samples) {
  return fmt::format("{} samples\n", samples);
}
Json count_json(const std::uint64_t& samples) { return {{"samples", samples}}; }

class SampleCounter final : public Analyser {
 public:
  [[nodiscard]] bool needs_order() const override { return false; }
  bool declare(const trace::EventType& /*event*/) override { return false; }
  void take(const trace::Record& record) override {
    samples_ += record.kind == trace::Record::Kind::sample ? 1 : 0;
  }

  SectionPtr finish(const TraceEnd& end) override {
    if (samples_ < 10) end.diagnostics.push_back(kFewSamples(samples_));
    return report::make_section<count_text, count_json>("sample_count", samples_);
  }

 private:
  std::uint64_t samples_ = 0;
};

class SampleCounterRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return "sample-count"; }
  std::vector<Flag> flags() override {
    return {{"sample-count", 0, "", "count the samples", set(wanted_), kOurs}};
  }
  [[nodiscard]] bool wanted() const override { return wanted_; }
  [[nodiscard]] bool uses(std::string_view name) const override { return name == kSummary; }
  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view, const Analysers&) const override {
    return std::make_unique<SampleCounter>();
  }

 private:
  bool wanted_ = false;
};

Result three_samples(const AnalyserRequests& requests, bool with_summary) {
  AnalyserSet analysers(requests, with_summary);
  const trace::EventType event{.name = "cycles"};
  analysers.sink().declare(event);
  for (int i = 0; i < 3; ++i) analysers.sink().take({.event = &event});
  Result result;
  analysers.finish({}, {}, result);
  return result;
}

TEST(AnalyserSet, ANewAnalyserBringsItsFlagItsSectionAndItsDiagnostics) {
  AnalyserRequests requests = analyser_requests();
  requests.push_back(std::make_unique<SampleCounterRequest>());
  EXPECT_TRUE(three_samples(requests, false).sections.empty());

  flags_of(requests).back().apply({});
  const Result result = three_samples(requests, false);
  EXPECT_EQ(text_of(result.sections), "3 samples\n");
  const Json document = Json::parse(report::export_json(result));
  EXPECT_EQ(document["sample_count"]["samples"], 3);
  EXPECT_FALSE(document.contains("trace")) << "an analyser that another only uses has no section";
  EXPECT_EQ(
      document["diagnostics"],
      Json::parse(R"([{"code": "few_samples", "severity": "note", "message": "only 3 samples"}])"));
  EXPECT_EQ(Json::parse(report::export_json(three_samples(requests, true)))["trace"]["samples"], 3);
}

}  // namespace
}  // namespace forge_stat::analysis
