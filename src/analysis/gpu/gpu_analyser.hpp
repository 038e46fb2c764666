#pragma once

#include <array>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "analysis/analyser.hpp"
#include "analysis/field_reader.hpp"
#include "analysis/gpu/amdgpu_jobs.hpp"
#include "analysis/gpu/gpu_model.hpp"
#include "analysis/gpu/gpu_report.hpp"
#include "trace/facts.hpp"

namespace forge_stat::analysis {

// The tracepoints that a live run opens on every CPU. A kernel has the first four or the rest.
inline constexpr std::array kGpuEvents{
    "gpu_scheduler:drm_sched_job",         "gpu_scheduler:drm_run_job",
    "gpu_scheduler:drm_sched_process_job", "gpu_scheduler:drm_sched_job_wait_dep",
    "gpu_scheduler:drm_sched_job_queue",   "gpu_scheduler:drm_sched_job_run",
    "gpu_scheduler:drm_sched_job_done",    "gpu_scheduler:drm_sched_job_unschedulable",
    "gpu_scheduler:drm_sched_job_add_dep"};

// Turns records into the GPU model's events, and the model into a report.
class GpuAnalyser final : public Analyser {
 public:
  explicit GpuAnalyser(std::string_view used_by = "") : asked_for_(used_by.empty()) {}

  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const trace::EventType& event) override;
  void take(const trace::Record& record) override;

  void add_needed_events(NeededEvents& events) const override;
  void diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const override;
  SectionPtr finish(const TraceEnd& end) override;
  [[nodiscard]] bool shows_pids() const override { return true; }

  [[nodiscard]] GpuModel& model() { return model_; }

  // Call it once, at the end. Nothing if the trace does not have the GPU scheduler's events.
  std::optional<GpuReport> report(const trace::TraceFacts& facts, const Focus& focus,
                                  Diagnostics& diagnostics);

 private:
  enum class Step : std::uint8_t { queue, run, done, block, depend, none };

  // Null where the event has no such field.
  struct Known {
    Step step = Step::none;
    const trace::EventType* event = nullptr;
    const trace::Field* ring = nullptr;
    const trace::Field* device = nullptr;
    const trace::Field* address = nullptr;
    const trace::Field* id = nullptr;
    const trace::Field* context = nullptr;
    const trace::Field* seqno = nullptr;
    const trace::Field* other_context = nullptr;
    const trace::Field* other_seqno = nullptr;
  };

  void take_job_event(const Known& known, const trace::Record& sample);
  GpuClient& client_of(const trace::Record& sample);

  bool asked_for_;  // Otherwise a trace without GPU events is no cause for a diagnostic.
  GpuModel model_;
  AmdgpuJobs amdgpu_{
      model_, [this](const trace::Record& sample) -> GpuClient& { return client_of(sample); }};
  TaskNames names_;
  Lineage lineage_;
  std::set<std::pair<std::int32_t, std::int32_t>> submitters_;  // Their pids and tids.
  std::vector<Known> known_;                                    // By EventType::index.
  bool has_events_ = false;
  bool has_scheduler_events_ = false;
  bool lacks_fields_ = false;
  std::uint64_t unusable_ = 0;
  bool follows_loss_ = false;
  std::uint64_t unknown_ns_ = 0;  // Between samples that have a loss between them. It is not idle.
};

}  // namespace forge_stat::analysis
