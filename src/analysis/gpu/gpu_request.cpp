#include "analysis/gpu/gpu_analyser.hpp"

namespace forge_stat::analysis {
namespace {

constexpr Code<std::string> kGpuNotSampled{"gpu_not_sampled", Severity::warning,
                                           "--gpu has no report: {}"};

class GpuRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return "gpu"; }
  [[nodiscard]] bool wanted() const override { return wanted_; }
  std::vector<Flag> flags() override {
    return {{"gpu", 0, "", "report on the GPU scheduler's jobs", set(wanted_), kOurs}};
  }
  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view used_by,
                                               const Analysers&) const override {
    return std::make_unique<GpuAnalyser>(used_by.empty());
  }

 private:
  bool wanted_ = false;
};

}  // namespace

std::unique_ptr<AnalyserRequest> gpu_request() { return std::make_unique<GpuRequest>(); }

void GpuAnalyser::add_needed_events(NeededEvents& events) const {
  events.on_every_cpu.insert(events.on_every_cpu.end(), kGpuEvents.begin(), kGpuEvents.end());
}

void GpuAnalyser::diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const {
  const auto reason = why("gpu_scheduler:");
  if (reason && asked_for_) diagnostics.push_back(kGpuNotSampled(*reason));
}

SectionPtr GpuAnalyser::finish(const TraceEnd& end) {
  std::optional<GpuReport> found = report(end.facts, end.diagnostics);
  if (found) return gpu_section(std::move(*found));
  // A live run has been told why already.
  if (asked_for_ && !end.facts.window)
    end.diagnostics.push_back(kGpuNotSampled("the recording has no gpu_scheduler events"));
  return nullptr;
}

}  // namespace forge_stat::analysis
