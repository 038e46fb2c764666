#include "analysis/gpu/amdgpu_jobs.hpp"

#include <algorithm>
#include <utility>

#include "analysis/analyser.hpp"
#include "analysis/field_reader.hpp"

namespace forge_stat::analysis {
namespace {

void remember(std::set<Fence>& fences, const Fence& fence) {
  if (fences.size() < GpuModel::kMostOpenJobs) fences.insert(fence);
}

}  // namespace

bool AmdgpuJobs::declare(const trace::EventType& event) {
  known_.resize(std::max(known_.size(), event.index + 1));
  for (std::size_t i = 0; i < kAmdgpuEvents.size(); ++i) {
    if (!event.is(kAmdgpuEvents[i])) continue;
    const trace::Field* id = event.field("sched_job_id");
    forget_duplicates(known_, kAmdgpuEvents[i]);
    const Known& known = known_[event.index] = {
        static_cast<Step>(i),    &event,
        event.field("timeline"), event.field("context"),
        event.field("seqno"),    id != nullptr ? id : event.field("sched_job")};  // As text has it.
    has_events_ = has_events_ || known.step != Step::done;
    return true;
  }
  return false;
}

bool AmdgpuJobs::take(const trace::Record& sample) {
  const Known& known = known_[sample.event->index];
  if (known.step == Step::none || !has_events_) return true;
  const auto context = number_in(sample, known.context);
  const auto seqno = number_in(sample, known.seqno);
  if (!context || !seqno || sample.time_ns == 0) return scheduler_queues_;
  const Fence fence{*context, seqno};
  if (known.step == Step::run) {
    run(known, sample, fence);
  } else if (known.step == Step::done) {
    signal(fence);
  } else if (!scheduler_queues_) {
    queues_ = true;
    model_.set_driver_only(true);
    remember(not_yet_run_, fence);
    model_.queue(fence, *seqno, model_.ring("", value_in(sample, known.ring).text),
                 client_of_(sample), sample.tid);
  }
  return true;
}

// The scheduler's events for the run and for the end of a job come just before amdgpu's.
void AmdgpuJobs::run(const Known& known, const trace::Record& sample, const Fence& fence) {
  pass(not_yet_run_, fence);
  remember(not_yet_done_, fence);
  const std::string_view ring = value_in(sample, known.ring).text;
  const auto id = number_in(sample, known.id);
  const auto address = id ? model_.fence_of(ring, *id) : std::nullopt;
  if (address) {
    if (addresses_.size() == GpuModel::kMostOpenJobs) addresses_.erase(addresses_.begin());
    addresses_[fence] = *address;
  }
  if (const GpuJob* job = model_.open_job(address.value_or(fence))) {
    if (!job->run_ns) model_.run(address.value_or(fence), job->id, *job->ring);
  } else if (!scheduler_runs_) {
    model_.set_driver_only(!scheduler_queues_);
    model_.run(fence, *fence.seqno, model_.ring("", ring));
  }
}

// Most fences are no job's finished fence. Among them is the one that says that it was scheduled.
void AmdgpuJobs::signal(const Fence& fence) {
  pass(not_yet_run_, fence);
  pass(not_yet_done_, fence);
  const auto address = addresses_.extract(fence);
  const Fence& key = address ? address.mapped() : fence;
  const GpuJob* job = model_.open_job(key);
  if (job != nullptr && (!address || job->run_ns)) model_.done(key);
}

// A context's jobs run and end in order, so the events of those that this one passes are missing.
// That happens unannounced where the CPUs' buffers begin at different times.
void AmdgpuJobs::pass(std::set<Fence>& waiting, const Fence& fence) {
  auto each = waiting.lower_bound({fence.context_or_address, 0});
  while (each != waiting.end() && *each <= fence) {
    if (*each != fence) model_.give_up(*each);
    each = waiting.erase(each);
  }
}

bool AmdgpuJobs::admit_from_scheduler(Step step) {
  // amdgpu's queue event comes first, so the job that shows us both kinds is in the model already.
  if (step == Step::queue && !std::exchange(scheduler_queues_, true)) {
    model_.set_driver_only(false);
    for (const Fence& fence : std::exchange(not_yet_run_, {})) model_.withdraw(fence);
  }
  // Without the scheduler's queue event, its other events cannot be matched with a job.
  const bool admitted = scheduler_queues_ || !queues_;
  if (step == Step::run) scheduler_runs_ = admitted;
  return admitted;
}

}  // namespace forge_stat::analysis
