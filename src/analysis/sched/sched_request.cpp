#include "analysis/sched/sched_analyser.hpp"

namespace forge_stat::analysis {
namespace {

constexpr const char* kSwitchEvent = kSchedEvents[0];
constexpr Code<std::string, std::string> kSchedNotSampled{"sched_not_sampled", Severity::warning,
                                                          "{} cannot sample the scheduler: {}"};

class SchedRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return "sched"; }
  [[nodiscard]] bool wanted() const override { return wanted_; }
  std::vector<Flag> flags() override {
    return {{"sched", 0, "", "report on waits for a CPU, run queues and migrations", set(wanted_),
             kOurs}};
  }
  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view used_by,
                                               const Analysers&) const override {
    return std::make_unique<SchedAnalyser>(used_by);
  }

 private:
  bool wanted_ = false;
};

}  // namespace

std::unique_ptr<AnalyserRequest> sched_request() { return std::make_unique<SchedRequest>(); }

void SchedAnalyser::add_needed_events(NeededEvents& events) const {
  events.on_every_cpu.insert(events.on_every_cpu.end(), kSchedEvents.begin(), kSchedEvents.end());
  events.switch_tracepoint = kSwitchEvent;
}

void SchedAnalyser::diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const {
  if (const auto reason = why(kSwitchEvent))
    diagnostics.push_back(kSchedNotSampled(flag(), *reason));
}

SectionPtr SchedAnalyser::finish(const TraceEnd& end) {
  std::optional<SchedReport> found = report(end.facts, end.focus, end.diagnostics);
  return found ? sched_section(std::move(*found)) : nullptr;
}

}  // namespace forge_stat::analysis
