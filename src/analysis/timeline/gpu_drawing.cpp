#include "analysis/timeline/gpu_drawing.hpp"

#include <utility>

namespace forge_stat::analysis {

GpuDrawing::GpuDrawing(report::TimelineWriter& writer, GpuModel& model, SubmitterOf submitter_of)
    : writer_(writer), model_(model), submitter_of_(std::move(submitter_of)) {
  model.on_run = [this](const GpuJob& job) { state_of(*job.ring).runs_ns.insert(*job.run_ns); };
  model.on_close = [this](const Fence& fence, const GpuJob& job) { take(fence, job); };
  model.on_stray_done = [this] { last_stray_ns_ = model_.totals().end_ns; };
}

void GpuDrawing::lose_records(std::uint64_t time_ns) {
  if (model_.totals().start_ns) last_loss_ns_ = std::max(time_ns, model_.totals().end_ns);
}

GpuDrawing::Ring& GpuDrawing::state_of(const GpuRing& ring) {
  return rings_.try_emplace(&ring, Ring{model_.totals().start_ns.value_or(0)}).first->second;
}

GpuDrawing::Job GpuDrawing::describe(const Fence& fence, const GpuJob& job) const {
  Job drawn{.number = job.number,
            .id = job.id,
            .device = job.ring->device,
            .ring = job.ring->name,
            .run_ns = job.run_ns,
            .done_ns = job.done_ns};
  if (fence.seqno) drawn.context = fence.context_or_address;
  for (const GpuJob::Dependency& dependency : job.dependencies) {
    drawn.depends_on.push_back(dependency.job);
  }
  if (job.client == nullptr) {
    // Its queue event was before the trace, unless it was lost or the driver made the job itself.
    const bool was_waiting = last_loss_ns_ == 0 && !model_.totals().driver_only;
    drawn.waits_from_ns =
        was_waiting ? model_.totals().start_ns.value_or(0) : job.run_ns.value_or(0);
    return drawn;
  }
  drawn.client = job.client->pid > 0 ? job.client->comm : "outside";
  drawn.submitter = submitter_of_(job.tid);
  drawn.queued_ns = drawn.waits_from_ns = job.queued_ns;
  if (!job.incomplete && !model_.totals().driver_only)
    drawn.blocked_ns = job.blocked_ns + model_.open_block_ns(job);
  return drawn;
}

void GpuDrawing::take(const Fence& fence, const GpuJob& job) {
  Job drawn = describe(fence, job);
  Ring& ring = state_of(*job.ring);
  // A ring finishes its jobs in order, so one that was overtaken has lost its done event.
  const bool overtaken = job.run_ns && job.run_ns < ring.last_run_ns;
  if (job.incomplete || (job.done_ns ? !job.run_ns : overtaken)) {
    return draw_in_doubt(std::move(drawn), job);
  }
  if (!job.done_ns) return static_cast<void>(unfinished_.emplace_back(std::move(drawn), job.ring));
  const auto own = ring.runs_ns.lower_bound(job.run_ns.value_or(0));
  if (own != ring.runs_ns.begin()) ring.doubt_from(*ring.runs_ns.begin());
  ring.runs_ns.erase(ring.runs_ns.begin(), ring.runs_ns.upper_bound(job.run_ns.value_or(0)));
  start(drawn, *job.ring, job.started_ns);
  ring.drawn_to_ns = drawn.to_ns = *job.done_ns;
  ring.last_run_ns = job.run_ns;
  writer_.gpu_job(drawn);
}

void GpuDrawing::draw_in_doubt(Job drawn, const GpuJob& job) {
  Ring& ring = state_of(*job.ring);
  const std::uint64_t earliest = job.run_ns.value_or(drawn.waits_from_ns);
  if (job.run_ns) ring.runs_ns.erase(*job.run_ns);
  if (job.done_ns || earliest >= ring.last_run_ns) ring.doubt_from(earliest);
  if (job.done_ns) draw_up_to(*job.ring, *job.done_ns);
  drawn.fate = Fate::in_doubt;
  drawn.blocked_ns.reset();
  drawn.waits_to_ns = earliest;
  drawn.from_ns = drawn.to_ns = ring.drawn_to_ns;
  writer_.gpu_job(drawn);
}

// Until a ring has finished a job that was seen, any stray one may have been its own.
bool GpuDrawing::may_own_strays(const Ring& ring) const {
  return !ring.last_run_ns || last_loss_ns_ > ring.drawn_to_ns;
}

void GpuDrawing::start(Job& drawn, const GpuRing& ring, std::uint64_t earliest_ns) {
  const Ring& state = state_of(ring);
  drawn.waits_to_ns = std::max(earliest_ns, state.drawn_to_ns);
  drawn.start_in_doubt = may_own_strays(state) && last_stray_ns_ > drawn.waits_to_ns;
  drawn.from_ns = drawn.start_in_doubt ? last_stray_ns_ : drawn.waits_to_ns;
  draw_up_to(ring, drawn.from_ns);
}

// No job is known to have executed since the last one that was drawn.
void GpuDrawing::draw_up_to(const GpuRing& ring, std::uint64_t time_ns) {
  Ring& state = state_of(ring);
  const std::uint64_t doubted_to =
      may_own_strays(state) ? std::max(last_loss_ns_, last_stray_ns_) : 0;
  const std::uint64_t since = std::exchange(state.drawn_to_ns, time_ns);
  const auto unknown = [&](std::uint64_t from_ns, std::uint64_t to_ns) {
    if (from_ns < to_ns) writer_.ring_unknown(ring.device, ring.name, from_ns, to_ns);
  };
  const std::uint64_t sure_from = std::clamp(doubted_to, since, time_ns);
  const std::uint64_t sure_to = std::exchange(state.unknown_from_ns, {}).value_or(time_ns);
  if (sure_to <= sure_from) return unknown(since, time_ns);
  unknown(since, sure_from);
  unknown(sure_to, time_ns);
}

// Of the jobs that a ring still has, the first that it was handed executes, and the rest wait.
void GpuDrawing::finish(std::uint64_t end_ns) {
  std::ranges::sort(unfinished_, {}, [](const auto& each) {
    return std::pair(each.first.run_ns.value_or(UINT64_MAX), each.first.number);
  });
  for (auto& [drawn, ring] : unfinished_) {
    Ring& state = state_of(*ring);
    // A ring that finishes nothing may be stuck in a job from before the trace.
    if (!state.last_run_ns) state.doubt_from(0);
    drawn.fate = Fate::unfinished;
    start(drawn, *ring, drawn.run_ns.value_or(end_ns));
    state.drawn_to_ns = drawn.to_ns = end_ns;
    writer_.gpu_job(drawn);
  }
  unfinished_.clear();
  for (const auto& [key, ring] : model_.totals().rings) draw_up_to(ring, end_ns);
}

}  // namespace forge_stat::analysis
