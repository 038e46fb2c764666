#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "analysis/analyser.hpp"
#include "result/result.hpp"

namespace forge_stat::analysis {

// The analyser that sums up any events. It also runs when no flag of its own asks for it.
inline constexpr std::string_view kSummary = "summary";
inline constexpr std::string_view kSummaryKey = "trace";  // Of its section.

std::vector<Flag> flags_of(const AnalyserRequests& requests);
std::vector<FileUse> files_of(const AnalyserRequests& requests);

// The analysers that the user asked for, and those that they build on, behind one sink.
class AnalyserSet final : public trace::Sink {
 public:
  // Throws Error if an analyser's file could not be written.
  AnalyserSet(const AnalyserRequests& requests, bool with_summary, const Names& left_out = {});

  [[nodiscard]] bool needs_order() const override {
    return std::ranges::any_of(analysers_, &Analyser::needs_order);
  }
  [[nodiscard]] bool needs_details() const override {
    return std::ranges::any_of(analysers_, &Analyser::needs_details);
  }
  bool declare(const trace::EventType& event) override;
  void take(const trace::Record& record) override {
    for (const auto& analyser : analysers_) analyser->take(record);
  }
  void take_mapping(const trace::Mapping& mapping) override {
    for (const auto& analyser : analysers_) analyser->take_mapping(mapping);
  }
  // This, or the only analyser: one call fewer for each record.
  trace::Sink& sink() {
    return analysers_.size() == 1 ? static_cast<trace::Sink&>(*analysers_.front()) : *this;
  }

  [[nodiscard]] auto begin() const { return analysers_.begin(); }
  [[nodiscard]] auto end() const { return analysers_.end(); }

  // Adds the sections that were asked for, and the diagnostics of the trace, to the result.
  void finish(const trace::TraceFacts& facts, const Focus& focus, Result& result);
  Diagnostics write_files(const FileContext& context);

 private:
  Analysers analysers_;
  std::vector<bool> asked_for_;
};

}  // namespace forge_stat::analysis
