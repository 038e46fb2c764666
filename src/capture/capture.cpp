#include "capture/capture.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/clock.hpp"
#include "capture/existing_maps.hpp"
#include "capture/perf_bytes.hpp"
#include "kernel/exec_watch.hpp"
#include "kernel/procfs.hpp"
#include "result/codes.hpp"
#include "trace/format.hpp"

namespace forge_stat::capture {

Capture::Capture(const kernel::Machine& machine, const SamplingPlan& plan, trace::Sink& sink)
    : machine_(machine),
      plan_(plan),
      needs_names_(sink.needs_order()),
      stream_(sink),
      diagnostics_(plan.diagnostics),
      ended_runs_(plan.samplers.size()) {
  for (const Sampler& sampler : plan.samplers) declare(sampler);
}

void Capture::declare(const Sampler& sampler) {
  const events::Event& event = sampler.event;
  trace::EventType type{.name = event.name,
                        .auxiliary = sampler.purpose != Sampler::Purpose::named || sampler.profiled,
                        .profiled = sampler.profiled};
  try {
    if (!event.tracepoint.empty()) trace::parse_format(sampler.format, type);
  } catch (const Error& error) {
    add_unique(diagnostics_, kFieldsUnreadable({event.name}, error.what()));
  }
  const perf_event_attr attr = event.encodings.empty()
                                   ? with_record_layout(kernel::dummy_attr(), plan_.counts_losses)
                                   : event.encodings.front().attr;
  stream_.add_event(attr, {}, std::move(type));
  unsupported_.push_back(sampler.unsupported);
}

void Capture::open(const attach::Target& target, const CaptureOptions& options) {
  if (options.record) {
    recorder_.emplace(machine_.roots, plan_, *options.record, options.record_cap);
    save_timer_.reset(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
    const itimerspec each_second{to_timespec(kSecond), to_timespec(kSecond)};
    timerfd_settime(save_timer_.get(), 0, &each_second, nullptr);
  }
  // Where nothing opened, as for lack of permission, the rings might not either.
  const bool any = std::ranges::any_of(plan_.samplers, [](const auto& one) {
    return one.purpose != Sampler::Purpose::sideband && one.unsupported.empty();
  });
  if (any) rings_ = map_rings(machine_.kernel, plan_, target, options.ring_pages, diagnostics_);
  for (const Ring& ring : rings_) ring_bytes_ = std::max(ring_bytes_, ring.bytes());
}

AttachedTasks Capture::attach(const attach::Target& target, const kernel::Workload* command,
                              bool on_exec) {
  samplers_.emplace(machine_, plan_, target, rings_, on_exec);
  add_unique(diagnostics_, samplers_->diagnostics());
  opens_at_exec_of_ = on_exec && !plan_.has(Sampler::Purpose::auxiliary) ? command : nullptr;

  std::vector<std::vector<std::uint64_t>> ids;
  for (std::size_t index = 0; index < plan_.samplers.size(); ++index) {
    stream_.add_ids(index, ids.emplace_back(samplers_->ids(index)));
    if (unsupported_[index].empty()) unsupported_[index] = samplers_->failure(index);
  }
  if (recorder_) recorder_->add_run(ids);
  sideband_id_ = ids.back().empty() ? std::nullopt : std::optional(ids.back().front());
  AttachedTasks attached = attached_tasks(target);
  // The sideband is already on, so a task that starts after this listing is named by the kernel.
  if ((needs_names_ || recorder_) && sideband_id_) {
    if (runs_ == 0 && plan_.samplers.back().every_cpu) {
      std::vector<pid_t> all;
      // If this fails, tasks only lack their names.
      static_cast<void>(kernel::Procfs(machine_.roots.procfs).list_processes(all));
      name_tasks(all, *sideband_id_);
    } else if (runs_ == 0 || target.kind == attach::Target::Kind::command) {
      name_tasks(attached.processes, *sideband_id_);
    }
  }
  if (plan_.has_maps && sideband_id_) map_existing_code(target, attached);
  if (runs_ == 0) mark(trace::kPausedMark, monotonic_ns());
  ++runs_;
  return attached;
}

AttachedTasks Capture::attached_tasks(const attach::Target& target) const {
  AttachedTasks attached{.threads = samplers_->threads(),
                         .on_all_cpus = !target.counts_cpus() || target.cpus == plan_.online};
  if (!target.has_running_tasks()) {
    attached.processes = attached.threads;
    return attached;
  }
  const kernel::Procfs procfs(machine_.roots.procfs);
  std::set<pid_t> processes;
  for (const pid_t tid : attached.threads) {
    const auto pid = procfs.status(tid, "Tgid");
    if (!target.skip_inaccessible) pid.throw_if_failed("cannot find the process of a thread");
    if (pid && *pid) processes.insert(static_cast<pid_t>(**pid));
  }
  attached.processes.assign(processes.begin(), processes.end());
  return attached;
}

void Capture::name_tasks(std::span<const pid_t> processes, std::uint64_t id) {
  const kernel::Procfs procfs(machine_.roots.procfs);
  std::string records;
  for (const pid_t pid : processes) {
    if (const auto stat = procfs.thread(pid); stat && stat->kernel_thread)
      kernel_threads_.push_back(pid);
    std::vector<pid_t> threads;
    if (!procfs.list_threads(pid, threads)) continue;
    for (const pid_t tid : threads) {
      // /proc tells a kernel thread's full name, which is longer than a record's may be.
      constexpr std::size_t kLongestComm = 15;
      const std::string comm = padded_text(procfs.comm(tid).substr(0, kLongestComm));
      records += synthetic_record(PERF_RECORD_COMM, bytes_of(pid, tid) + comm, pid, tid, id);
    }
  }
  deliver(records);
}

void Capture::map_existing_code(const attach::Target& target, const AttachedTasks& attached) {
  ExistingMaps maps(machine_.roots, *sideband_id_);
  if (runs_ == 0) deliver(maps.of_kernel());
  std::vector<pid_t> processes;
  // A command maps its code after the exec. If the listing fails, code only lacks its names.
  if (target.counts_cpus()) {
    static_cast<void>(kernel::Procfs(machine_.roots.procfs).list_processes(processes));
  } else if (target.kind != attach::Target::Kind::command) {
    processes = attached.processes;
  }
  for (const pid_t pid : processes) deliver(maps.of_process(pid));
}

// Records a pause or a resumption. The next drain delivers it, so that start and stop stay brief.
void Capture::mark(std::uint16_t which, std::uint64_t time_ns) {
  if (!sideband_id_) return;
  const std::string none(sizeof(std::uint64_t), '\0');
  marks_ += synthetic_record(PERF_RECORD_LOST_SAMPLES, none, -1, -1, *sideband_id_, time_ns, which);
}

void Capture::start() noexcept {
  if (opened_at_ || !samplers_) return;
  opened_at_ = monotonic_ns();
  mark(trace::kResumedMark, *opened_at_);
  samplers_->enable();
}

void Capture::stop() noexcept {
  if (!opened_at_ || !samplers_) return;
  samplers_->disable();
  closed_ = window();
  mark(trace::kPausedMark, closed_.end_ns);
  opened_at_.reset();
  opens_at_exec_of_ = nullptr;
}

trace::TraceFacts::Window Capture::window() const {
  if (!opened_at_) return closed_;
  const std::uint64_t opened = opens_at_exec_of_ != nullptr
                                   ? opens_at_exec_of_->exec_ns().value_or(*opened_at_)
                                   : *opened_at_;
  const std::uint64_t now = monotonic_ns();
  return {closed_.end_ns == 0 ? opened : closed_.start_ns, now, closed_.enabled_ns + now - opened};
}

std::vector<SamplerTotals> Capture::detach(bool cut_short) {
  stop();
  std::vector<SamplerTotals> run(ended_runs_.size());
  for (std::size_t index = 0; index < run.size(); ++index) {
    if (samplers_) run[index] = samplers_->totals(index);
    run[index].cut_short = cut_short;
    ended_runs_[index] += run[index];
    // It has no total, but has a diagnostic of its own already.
    if (!unsupported_[index].empty()) run[index].uncounted = true;
  }
  samplers_.reset();
  drain();
  if (cut_short) add_unique(diagnostics_, kSamplingCutShort(kernel::kCutShort));
  return run;
}

void Capture::add_descriptors(std::vector<pollfd>& fds) const {
  for (const Ring& ring : rings_) fds.push_back({ring.fd(), POLLIN, 0});
  if (save_timer_) fds.push_back({save_timer_.get(), POLLIN, 0});
}

void Capture::deliver(std::string_view records) {
  if (recorder_) recorder_->add(records);
  stream_.push(records);
}

void Capture::drain() {
  deliver(std::exchange(marks_, {}));
  for (Ring& ring : rings_) deliver(ring.take(buffer_));
  stream_.finish_round();
  std::uint64_t expirations = 0;
  if (recorder_)
    recorder_->finish_round(::read(save_timer_.get(), &expirations, sizeof(expirations)) > 0);
}

std::vector<SamplerTotals> Capture::totals() const {
  std::vector<SamplerTotals> sums = ended_runs_;
  for (std::size_t index = 0; samplers_ && index < sums.size(); ++index) {
    sums[index] += samplers_->totals(index);
  }
  return sums;
}

trace::TraceFacts Capture::facts(std::span<const SamplerTotals> totals) const {
  trace::TraceFacts facts{.window = window(), .lost = plan_.counts_losses ? 0 : stream_.lost()};
  for (std::size_t index = 0; index < totals.size(); ++index) {
    const SamplerTotals& own = totals[index];
    const events::Event& event = plan_.samplers[index].event;
    trace::TraceFacts::Event& known = facts.events.emplace_back();
    known = {.unit = event.unit,
             .lost = own.lost,
             .unsupported = unsupported_[index],
             .enabled_ns = own.enabled_ns,
             .running_ns = own.running_ns};
    const bool counted = !own.uncounted && !own.cut_short && facts.window->end_ns != 0;
    if (counted && known.unsupported.empty()) known.count = own.count;
    if (event.scale != 1.0) known.unit.clear();
    if (!plan_.counts_losses) {
      // An older kernel does not tell of what it lost last, but a final count of hits shows it.
      const bool each_hit = !samplers_ && event.period == 1 && event.unit.empty();
      if (each_hit ? stream_.samples(index) < own.count : facts.lost > 0) known.lost.reset();
    }
    facts.lost += own.lost;
  }
  return facts;
}

trace::TraceFacts Capture::catch_up() {
  trace::TraceFacts known = facts(totals());
  drain();
  stream_.flush();
  return known;
}

trace::TraceFacts Capture::finish() {
  stream_.flush();
  trace::TraceFacts known = facts(ended_runs_);
  known.kernel_threads = kernel_threads_;
  known.diagnostics = diagnostics_so_far();
  add_final_diagnostics(known);
  stream_.report_flaws(known);
  if (!recorder_) return known;
  std::vector<std::uint64_t> lost;
  for (const SamplerTotals& totals : ended_runs_) lost.push_back(totals.lost);
  recorder_->finish(lost);
  known.truncated = recorder_->truncated();
  if (const auto truncation = recorder_->diagnostic()) known.diagnostics.push_back(*truncation);
  return known;
}

void Capture::add_final_diagnostics(trace::TraceFacts& facts) const {
  const auto diagnose = [&](bool SamplerTotals::* applies, const Code<Names>& code) {
    for (std::size_t index = 0; index < ended_runs_.size(); ++index) {
      if (ended_runs_[index].*applies)
        add_for_name(facts.diagnostics, code({}), plan_.samplers[index].event.name);
    }
  };
  diagnose(&SamplerTotals::multiplexed, kSamplerMultiplexed);
  diagnose(&SamplerTotals::uncounted, kSamplerNotCounted);

  diagnose_unexplained_counts(facts);
  diagnose_missed_periods(facts);

  const bool unknown = std::ranges::any_of(facts.events, [](const auto& one) { return !one.lost; });
  if (facts.lost == 0 && !unknown) return;
  const auto& overflow = plan_.counts_losses ? kRingOverflow : kRingOverflowUncounted;
  facts.diagnostics.push_back(overflow(facts.lost, ring_bytes_ >> 10, ring_bytes_ >> 8));
}

void Capture::diagnose_unexplained_counts(trace::TraceFacts& facts) const {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < facts.events.size(); ++index) {
    const Sampler& sampler = plan_.samplers[index];
    const trace::TraceFacts::Event& known = facts.events[index];
    const bool each_hit = sampler.purpose == Sampler::Purpose::named && sampler.event.period == 1 &&
                          known.unit.empty();
    if (each_hit && known.count && known.lost &&
        *known.count != stream_.samples(index) + *known.lost) {
      names.push_back(sampler.event.name);
    }
  }
  if (!names.empty()) facts.diagnostics.push_back(kSamplesDifferFromTotal(names));
}

// The kernel takes one sample however many periods have passed, and reports no loss for the rest.
// Clocks are left out, since their totals ignore the modifiers that their samples obey.
void Capture::diagnose_missed_periods(trace::TraceFacts& facts) const {
  for (std::size_t index = 0; index < facts.events.size(); ++index) {
    const events::Event& event = plan_.samplers[index].event;
    const trace::TraceFacts::Event& known = facts.events[index];
    if (event.period <= 1 || !known.unit.empty() || !known.count || !known.lost) continue;
    const std::uint64_t periods = ended_runs_[index].raw / event.period;
    const std::uint64_t taken = stream_.samples(index) + *known.lost;
    // Each CPU is left with a period that is not complete.
    if (taken + plan_.online.size() + periods / 10 >= periods) continue;
    facts.diagnostics.push_back(kPeriodsMissed({event.name}, taken, periods));
  }
}

Diagnostics Capture::diagnostics_so_far() const {
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (std::size_t index = 0; index < unsupported_.size(); ++index) {
    if (unsupported_[index].empty()) continue;
    names_by_reason[unsupported_[index]].push_back(plan_.samplers[index].event.name);
  }
  Diagnostics diagnostics;
  for (const auto& [reason, names] : names_by_reason)
    diagnostics.push_back(kNotSampled(names, reason));
  add_unique(diagnostics, diagnostics_);
  return diagnostics;
}

std::optional<std::string> Capture::failure() const {
  return recorder_ ? recorder_->failure() : std::nullopt;
}

}  // namespace forge_stat::capture
