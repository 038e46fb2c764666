#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "analysis/gpu/gpu_model.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::analysis {

// Gives a timeline every job that the GPU model has seen, whole or in part, and the time in which a
// ring's state is unknown. A ring is left blank only where it is known to have been idle.
class GpuDrawing {
 public:
  using SubmitterOf = std::function<report::TaskIndex(std::int32_t tid)>;

  GpuDrawing(report::TimelineWriter& writer, GpuModel& model, SubmitterOf submitter_of);

  void lose_records(std::uint64_t time_ns);
  // Once the model has finished.
  void finish(std::uint64_t end_ns);

 private:
  using Job = report::TimelineWriter::Job;
  using Fate = report::TimelineWriter::Fate;

  struct Ring {
    std::uint64_t drawn_to_ns = 0;
    std::optional<std::uint64_t> last_run_ns;  // Of the last job that was done.
    std::set<std::uint64_t> runs_ns;           // Of the jobs that it has been handed since.
    std::optional<std::uint64_t> unknown_from_ns;

    void doubt_from(std::uint64_t time_ns) {
      unknown_from_ns = std::min(time_ns, unknown_from_ns.value_or(time_ns));
    }
  };

  void take(const Fence& fence, const GpuJob& job);
  Ring& state_of(const GpuRing& ring);
  [[nodiscard]] Job describe(const Fence& fence, const GpuJob& job) const;
  void draw_in_doubt(Job drawn, const GpuJob& job);
  [[nodiscard]] bool may_own_strays(const Ring& ring) const;
  void start(Job& drawn, const GpuRing& ring, std::uint64_t earliest_ns);
  void draw_up_to(const GpuRing& ring, std::uint64_t time_ns);

  report::TimelineWriter& writer_;
  const GpuModel& model_;
  SubmitterOf submitter_of_;
  std::map<const GpuRing*, Ring> rings_;
  std::vector<std::pair<Job, const GpuRing*>> unfinished_;
  std::uint64_t last_loss_ns_ = 0;
  std::uint64_t last_stray_ns_ = 0;  // A job was done that was never seen, on whichever ring.
};

}  // namespace forge_stat::analysis
