#include "analysis/gpu/gpu_model.hpp"

#include <algorithm>

namespace forge_stat::analysis {
namespace {

constexpr std::size_t kMostDependencies = 256;
constexpr std::size_t kRecentJobs = 1024;

// A job has a second fence, which signals when it is handed to the hardware. It lies just before
// the finished fence in memory, and has the context before it.
Fence finished_fence_of(const Fence& scheduled) {
  constexpr std::uint64_t kFenceBytes = 64;
  return {scheduled.context_or_address + (scheduled.seqno ? 1 : kFenceBytes), scheduled.seqno};
}

// A job whose events are missing may have been done for long, so no peak since it was queued is
// sure.
void doubt_peaks(const GpuJob& job) {
  if (job.client == nullptr) return;
  const std::array loads{&job.ring->load, &job.client->load};
  for (std::size_t i = 0; i < loads.size(); ++i)
    loads[i]->depth_max =
        std::min(loads[i]->depth_max, std::max<std::uint64_t>(job.peaks_before[i], 1));
}

void leave_out(const GpuJob& job, std::uint64_t& total) {
  ++total;
  ++job.ring->load.jobs_left_out;
  if (job.client != nullptr) {
    ++job.client->load.jobs_left_out;
  } else {
    job.ring->may_have_unowned = true;
  }
}

}  // namespace

void GpuModel::advance(std::uint64_t time_ns) {
  if (!totals_.start_ns) totals_.start_ns = time_ns;
  totals_.end_ns = std::max(totals_.end_ns, time_ns);
}

GpuRing& GpuModel::ring(std::string_view device, std::string_view name) {
  const std::pair key{std::string(device), std::string(name)};
  return totals_.rings.try_emplace(key, GpuRing{key.first, key.second}).first->second;
}

GpuClient& GpuModel::client(std::int32_t pid, std::string_view comm) {
  GpuClient& client = totals_.clients[pid];
  client.pid = pid;
  client.comm = comm;
  return client;
}

GpuJob& GpuModel::open(const Fence& fence, std::uint64_t id, GpuRing& ring) {
  // A fence's memory is used again only after its job is done, so that event went missing.
  if (const auto earlier = open_.find(fence); earlier != open_.end()) give_up(earlier);
  if (open_.size() == kMostOpenJobs) give_up(open_.begin());
  if (!fence.seqno) fence_by_id_[{ring.name, id}] = fence;
  GpuJob& job = *(open_[fence] = std::make_shared<GpuJob>(GpuJob{jobs_seen_++, id, &ring}));
  followed_.insert(&job);
  return job;
}

void GpuModel::stop_following(GpuJob& job) {
  if (followed_.erase(&job) == 0 || job.client == nullptr) return;
  for (GpuLoad* load : {&job.ring->load, &job.client->load}) --load->depth;
}

void GpuModel::close(Jobs::iterator entry) {
  if (on_close) on_close(entry->first, *entry->second);
  forget(entry);
}

void GpuModel::forget(Jobs::iterator entry) {
  GpuJob& job = *entry->second;
  job.block.reset();
  stop_following(job);
  const auto by_id = fence_by_id_.find({job.ring->name, job.id});
  if (by_id != fence_by_id_.end() && by_id->second == entry->first) fence_by_id_.erase(by_id);
  open_.erase(entry);
}

void GpuModel::give_up(Jobs::iterator entry) {
  leave_out(*entry->second, totals_.incomplete);
  entry->second->incomplete = entry->second->incomplete || !entry->second->done_ns;
  doubt_peaks(*entry->second);
  close(entry);
}

void GpuModel::give_up(const Fence& fence) {
  if (const auto entry = open_.find(fence); entry != open_.end()) give_up(entry);
}

std::optional<Fence> GpuModel::fence_of(std::string_view ring, std::uint64_t id) const {
  const auto found = fence_by_id_.find({ring, id});
  return found != fence_by_id_.end() ? std::optional(found->second) : std::nullopt;
}

const GpuJob* GpuModel::open_job(const Fence& fence) const {
  const auto found = open_.find(fence);
  return found != open_.end() ? found->second.get() : nullptr;
}

void GpuModel::withdraw(const Fence& fence) {
  const auto entry = open_.find(fence);
  if (entry == open_.end()) return;
  const GpuRing* ring = entry->second->ring;
  if (entry->second->number + 1 == jobs_seen_) --jobs_seen_;
  forget(entry);
  const auto is_on_ring = [&](const auto& other) { return other.second->ring == ring; };
  if (ring->last_done_ns == 0 && std::ranges::none_of(open_, is_on_ring))
    totals_.rings.erase({ring->device, ring->name});
}

void GpuModel::queue(const Fence& fence, std::uint64_t id, GpuRing& ring, GpuClient& client,
                     std::int32_t tid) {
  const auto same = open_.find(fence);
  if (same != open_.end() && same->second->id == id && same->second->queued_ns == now()) return;
  GpuJob& job = open(fence, id, ring);
  job.client = &client;
  job.tid = tid;
  job.queued_ns = now();
  job.peaks_before = {ring.load.depth_max, client.load.depth_max};
  for (GpuLoad* load : {&ring.load, &client.load})
    load->depth_max = std::max(load->depth_max, ++load->depth);
}

void GpuModel::run(const Fence& fence, std::uint64_t id, GpuRing& ring) {
  const auto known = open_.find(fence);
  const bool is_queued = known != open_.end() && known->second->id == id;
  GpuJob& job = is_queued ? *known->second : open(fence, id, ring);
  job.run_ns = now();
  end_block(job);
  if (on_run) on_run(job);
}

// Until a ring has finished a job that was seen, any stray one may have been its own.
void GpuModel::note_strays(GpuRing& ring) const {
  if (ring.last_done_ns <= last_loss_ns_ && last_stray_ns_ > ring.last_done_ns)
    ring.may_have_unowned = true;
}

void GpuModel::done(const Fence& fence) {
  const auto entry = open_.find(fence);
  if (entry == open_.end()) {
    if (on_stray_done) on_stray_done();
    last_stray_ns_ = now();
    ++(has_lost_ ? totals_.incomplete : totals_.cut_at_start);
    return;
  }
  GpuJob& job = *entry->second;
  // A stray done event names no ring, so it may be of the job that this one waited behind.
  const bool first_on_ring = job.ring->last_done_ns <= last_loss_ns_;
  note_strays(*job.ring);
  job.done_ns = now();
  job.started_ns = std::max(job.run_ns.value_or(0), std::exchange(job.ring->last_done_ns, now()));
  if (job.incomplete || !job.run_ns || (job.client == nullptr && has_lost_)) return give_up(entry);
  if (job.client == nullptr) {
    leave_out(job, totals_.cut_at_start);
  } else if (first_on_ring && last_stray_ns_ > job.started_ns) {
    leave_out(job, has_lost_ ? totals_.incomplete : totals_.cut_at_start);
  } else {
    book(job);
  }
  if (recent_[0].size() == kRecentJobs) recent_[1] = std::exchange(recent_[0], {});
  recent_[0][fence] = entry->second;
  close(entry);
}

void GpuModel::book(const GpuJob& job) const {
  for (GpuLoad* load : {&job.ring->load, &job.client->load}) {
    load->queued.add(*job.run_ns - job.queued_ns);
    load->behind.add(job.started_ns - *job.run_ns);
    load->execution.add(*job.done_ns - job.started_ns);
    load->blocked_ns += job.blocked_ns;
    load->depth_area += static_cast<double>(*job.done_ns - job.queued_ns);
  }
  job.client->rings.insert(job.ring);
  for (const auto& [whose, waits] : job.blocked_by) {
    GpuClient::Waits& all = job.client->blocked_by[whose];
    all.count += waits.count;
    all.ns += waits.ns;
  }
  if (on_job) on_job(job);
}

std::shared_ptr<const GpuJob> GpuModel::find(const Fence& fence) const {
  for (const Jobs* jobs : {&open_, &recent_.front(), &recent_.back()}) {
    if (const auto found = jobs->find(fence); found != jobs->end()) return found->second;
  }
  return nullptr;
}

void GpuModel::depend(const Fence& job_fence, const Fence& on, bool blocks) {
  const auto entry = open_.find(job_fence);
  if (entry == open_.end()) return;
  GpuJob& job = *entry->second;
  auto other = find(on);
  const bool until_it_runs = other == nullptr;
  if (until_it_runs) other = find(finished_fence_of(on));
  const Fence fence = other != nullptr && until_it_runs ? finished_fence_of(on) : on;
  const bool is_new = std::ranges::none_of(
      job.dependencies, [&](const auto& earlier) { return earlier.fence == fence; });
  if (is_new) ++totals_.dependencies;
  if (is_new && job.dependencies.size() < kMostDependencies) {
    job.dependencies.push_back(
        {fence, other != nullptr ? std::optional(other->number) : std::nullopt});
  }
  if (!blocks || job.run_ns) return;
  if (!is_new && job.block && job.block->since_ns == now()) return;
  end_block(job);
  job.block = {now(), std::move(other), until_it_runs};
}

// The trace does not show when a fence that is no job's signals, so such a block counts until now.
std::uint64_t GpuModel::open_block_ns(const GpuJob& job) const {
  if (!job.block) return 0;
  const auto& [since_ns, on, until_it_runs] = *job.block;
  std::optional<std::uint64_t> signalled_ns;
  if (on != nullptr) signalled_ns = until_it_runs ? on->run_ns : on->done_ns;
  return std::clamp(signalled_ns.value_or(now()), since_ns, now()) - since_ns;
}

void GpuModel::end_block(GpuJob& job) const {
  const std::uint64_t ns = open_block_ns(job);
  const auto block = std::exchange(job.block, std::nullopt);
  if (!block || job.client == nullptr || job.incomplete) return;
  const GpuJob* on = block->on.get();
  job.blocked_ns += ns;
  auto& waits = job.blocked_by[{on ? on->client : nullptr, on ? on->ring : nullptr}];
  ++waits.count;
  waits.ns += ns;
}

void GpuModel::lose_records() {
  recent_ = {};
  has_lost_ = true;
  last_loss_ns_ = now();
  // Any of them may be done by now, so they no longer add to the depth.
  while (!followed_.empty()) {
    GpuJob& job = **followed_.begin();
    job.incomplete = true;
    stop_following(job);
  }
}

void GpuModel::finish() {
  while (!open_.empty()) {
    const GpuJob& job = *open_.begin()->second;
    if (job.incomplete) doubt_peaks(job);
    leave_out(job, job.incomplete ? totals_.incomplete : totals_.cut_at_end);
    close(open_.begin());
  }
  for (auto& [key, ring] : totals_.rings) note_strays(ring);
}

}  // namespace forge_stat::analysis
