#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "analysis/gpu/gpu_model.hpp"
#include "trace/record.hpp"

namespace forge_stat::analysis {

// A job is queued, is handed to the hardware, and is done.
inline constexpr std::array kAmdgpuEvents{"amdgpu:amdgpu_cs_ioctl", "amdgpu:amdgpu_sched_run_job",
                                          "dma_fence:dma_fence_signaled"};

// Gives the model those steps of amdgpu's jobs that the DRM scheduler's own events do not give.
// Only samples tell which those are: a recording may declare events that it did not sample.
class AmdgpuJobs {
 public:
  enum class Step : std::uint8_t { queue, run, done, none };
  using ClientOf = std::function<GpuClient&(const trace::Record&)>;

  AmdgpuJobs(GpuModel& model, ClientOf client_of)
      : model_(model), client_of_(std::move(client_of)) {}

  // Returns whether it reads the event.
  bool declare(const trace::EventType& event);
  // Returns false if the sample is of such an event, and lacks its time or its fence.
  bool take(const trace::Record& sample);

  // Whether amdgpu's events are declared. Any driver's fences may signal.
  [[nodiscard]] bool has_events() const { return has_events_; }

  // Call it before the model gets a sample of the scheduler's, and drop that one if this is false.
  bool admit_from_scheduler(Step step);

 private:
  struct Known {
    Step step = Step::none;
    const trace::EventType* event = nullptr;
    const trace::Field* ring = nullptr;
    const trace::Field* context = nullptr;
    const trace::Field* seqno = nullptr;
    const trace::Field* id = nullptr;
  };

  void run(const Known& known, const trace::Record& sample, const Fence& fence);
  void signal(const Fence& fence);
  void pass(std::set<Fence>& waiting, const Fence& fence);

  GpuModel& model_;
  ClientOf client_of_;
  std::vector<Known> known_;  // By EventType::index.
  // Before Linux 6.17, the scheduler knows a job by its fence's address instead.
  std::map<Fence, Fence> addresses_;
  std::set<Fence> not_yet_run_;  // Of the jobs that were queued here.
  std::set<Fence> not_yet_done_;
  bool has_events_ = false;
  bool queues_ = false;
  bool scheduler_queues_ = false;
  bool scheduler_runs_ = false;
};

}  // namespace forge_stat::analysis
