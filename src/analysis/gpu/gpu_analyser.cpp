#include "analysis/gpu/gpu_analyser.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"

namespace forge_stat::analysis {
namespace {

constexpr Code<std::string> kGpuNotSampled{"gpu_not_sampled", Severity::warning,
                                           "--gpu has no report: {}"};
constexpr Code<std::uint64_t> kGpuJobsLeftOut{
    "gpu_jobs_left_out", Severity::warning,
    "{} GPU jobs are left out, as some of their events are missing"};
constexpr Code<std::uint64_t> kGpuSamplesUnusable{"gpu_samples_unusable", Severity::warning,
                                                  "{} GPU samples lack their time or their fence"};

GpuClientName client_name(const GpuClient& client) {
  if (client.pid <= 0) return {.comm = client.pid == 0 ? "outside" : "unknown"};
  return {client.pid, client.comm};
}

GpuReport::Load load_row(const GpuLoad& load, bool may_have_unowned, std::uint64_t window_ns) {
  return {load.execution.latencies(),
          load.queued.latencies(),
          load.behind.latencies(),
          load.blocked_ns,
          window_ns > 0 ? load.depth_area / static_cast<double>(window_ns) : 0,
          load.depth_max,
          load.jobs_left_out,
          load.jobs_left_out > 0 || may_have_unowned};
}

GpuReport::Client client_row(const GpuClient& client, std::uint64_t window_ns) {
  const bool may_have_unowned = std::ranges::any_of(client.rings, &GpuRing::may_have_unowned);
  GpuReport::Client row{client_name(client), load_row(client.load, may_have_unowned, window_ns)};
  for (const auto& [whose, waits] : client.blocked_by) {
    const auto [owner, ring] = whose;
    row.blockers.push_back({owner != nullptr ? std::optional(client_name(*owner)) : std::nullopt,
                            ring != nullptr ? ring->name : "", waits.count, waits.ns});
  }
  std::ranges::sort(row.blockers, [](const auto& a, const auto& b) {
    return std::tie(b.ns, a.ring) < std::tie(a.ns, b.ring);
  });
  return row;
}

}  // namespace

std::unique_ptr<AnalyserRequest> gpu_request() {
  return std::make_unique<SingleFlagRequest<GpuAnalyser>>("gpu",
                                                          "report on the GPU scheduler's jobs");
}

void GpuAnalyser::add_needed_events(NeededEvents& events) const {
  events.on_every_cpu.insert(events.on_every_cpu.end(), kGpuEvents.begin(), kGpuEvents.end());
  events.fallbacks.push_back({"gpu_scheduler:", {kAmdgpuEvents.begin(), kAmdgpuEvents.end()}});
}

void GpuAnalyser::diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const {
  const auto reason = why("gpu_scheduler:");
  if (reason && asked_for_ && why("amdgpu:")) diagnostics.push_back(kGpuNotSampled(*reason));
}

bool GpuAnalyser::declare(const trace::EventType& event) {
  constexpr std::array<Step, kGpuEvents.size()> kSteps{Step::queue, Step::run,   Step::done,
                                                       Step::block, Step::queue, Step::run,
                                                       Step::done,  Step::block, Step::depend};
  known_.resize(std::max(known_.size(), event.index + 1));
  if (amdgpu_.declare(event)) {
    has_events_ = has_events_ || amdgpu_.has_events();
    return true;
  }
  for (std::size_t i = 0; i < kGpuEvents.size(); ++i) {
    if (!event.is(kGpuEvents[i])) continue;
    lacks_fields_ = lacks_fields_ || event.fields.empty();
    if (event.fields.empty()) continue;
    forget_duplicates(known_, kGpuEvents[i]);
    known_[event.index] = {kSteps[i],
                           &event,
                           event.field("name"),
                           event.field("dev"),
                           event.field("fence"),
                           event.field("id"),
                           event.field("fence_context"),
                           event.field("fence_seqno"),
                           event.field("ctx"),
                           event.field("seqno")};
    has_events_ = has_scheduler_events_ = true;
    return true;
  }
  return false;
}

void GpuAnalyser::take(const trace::Record& record) {
  const bool missed_some = record.kind == trace::Record::Kind::resumed && model_.totals().start_ns;
  if (record.kind == trace::Record::Kind::lost || missed_some) model_.lose_records();
  follows_loss_ = follows_loss_ || record.kind == trace::Record::Kind::lost;
  if (record.kind != trace::Record::Kind::sample) {
    if (has_events_) lineage_.take(record);
    return names_.take(record);
  }
  if (std::exchange(follows_loss_, false) && model_.totals().start_ns) {
    unknown_ns_ += minus_or_zero(record.time_ns, model_.totals().end_ns);
  }
  if (record.time_ns != 0) model_.advance(record.time_ns);
  const Known& known = known_[record.event->index];
  if (known.step != Step::none) take_job_event(known, record);
  if (!amdgpu_.take(record)) ++unusable_;
}

void GpuAnalyser::take_job_event(const Known& known, const trace::Record& sample) {
  const bool old_form = known.context == nullptr;  // Before Linux 6.17.
  const auto first = number_in(sample, old_form ? known.address : known.context);
  const auto seqno = number_in(sample, known.seqno);
  if (!first || sample.time_ns == 0) return static_cast<void>(++unusable_);
  using Amdgpu = AmdgpuJobs::Step;
  if (!amdgpu_.admit_from_scheduler(known.step == Step::queue ? Amdgpu::queue
                                    : known.step == Step::run ? Amdgpu::run
                                                              : Amdgpu::none))
    return;
  const Fence fence{*first, seqno};
  const std::uint64_t id = seqno.value_or(number_in(sample, known.id).value_or(0));
  const std::string_view ring = value_in(sample, known.ring).text;

  if (known.step == Step::queue) {
    model_.queue(fence, id, model_.ring(value_in(sample, known.device).text, ring),
                 client_of(sample), sample.tid);
  } else if (known.step == Step::run) {
    model_.run(fence, id, model_.ring(value_in(sample, known.device).text, ring));
  } else if (known.step == Step::done) {
    model_.done(fence);
  } else if (!old_form) {
    const Fence other{number_in(sample, known.other_context).value_or(0),
                      number_in(sample, known.other_seqno)};
    model_.depend(fence, other, known.step == Step::block);
  } else if (const auto job = model_.fence_of(ring, id)) {
    model_.depend(*job, fence, true);  // Here the fence is the one that it waits for.
  }
}

// A process goes by the name of its main thread, not that of the driver's thread which submits.
GpuClient& GpuAnalyser::client_of(const trace::Record& sample) {
  const std::int32_t pid = sample.pid >= 0 ? sample.pid : sample.tid;
  submitters_.emplace(pid, sample.tid);
  const auto of_process = pid != sample.tid ? names_.of_thread(pid) : std::nullopt;
  return model_.client(pid, of_process ? *of_process : names_.of(sample));
}

std::optional<GpuReport> GpuAnalyser::report(const trace::TraceFacts& facts, const Focus& focus,
                                             Diagnostics& diagnostics) {
  if (!has_events_ || facts.hides_times) return std::nullopt;
  model_.finish();
  const GpuModel::Totals& totals = model_.totals();
  GpuReport report{.start_ns = facts.window ? facts.window->start_ns : totals.start_ns.value_or(0),
                   .end_ns = facts.window ? facts.window->end_ns : totals.end_ns,
                   .shows_blocking = has_scheduler_events_ && !totals.driver_only,
                   .dependencies = totals.dependencies,
                   .cut_at_start = totals.cut_at_start,
                   .cut_at_end = totals.cut_at_end,
                   .incomplete = totals.incomplete};
  report.window_ns = facts.window ? facts.window->enabled_ns : report.end_ns - report.start_ns;
  if (!facts.window) report.window_ns -= unknown_ns_;
  for (const auto& [key, ring] : totals.rings) {
    report.rings.push_back(
        {ring.device, ring.name, load_row(ring.load, ring.may_have_unowned, report.window_ns)});
  }
  report.coverage = focus.on_every_cpu();
  std::set<std::int32_t> covered;
  for (const auto& [pid, tid] : submitters_) {
    if (lineage_.is_in(focus, pid, tid)) covered.insert(pid);
  }
  for (const auto& [pid, client] : totals.clients) {
    report.clients.push_back(client_row(client, report.window_ns));
    report.clients.back().covered = covered.contains(pid);
  }
  const auto busier = [](const auto& a, const auto& b) {
    return a.load.execution.total_ns > b.load.execution.total_ns;
  };
  std::ranges::sort(report.rings, busier);
  std::ranges::sort(report.clients, busier);

  if (report.incomplete > 0) diagnostics.push_back(kGpuJobsLeftOut(report.incomplete));
  if (unusable_ > 0) diagnostics.push_back(kGpuSamplesUnusable(unusable_));
  return report;
}

SectionPtr GpuAnalyser::finish(const TraceEnd& end) {
  std::optional<GpuReport> found = report(end.facts, end.focus, end.diagnostics);
  if (found) return gpu_section(std::move(*found));
  // A live run has been told why already.
  if (!asked_for_ || end.facts.window) return nullptr;
  end.diagnostics.push_back(kGpuNotSampled(
      has_events_ || lacks_fields_
          ? "the samples lack their times or their fields. Text needs perf script -F +time,+trace"
          : "the recording has no gpu_scheduler events, and none of amdgpu's"));
  return nullptr;
}

}  // namespace forge_stat::analysis
