#include "cli/live_trace.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "events/tracefs.hpp"
#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

bool has_event_named(const std::vector<EventGroup>& groups, std::string_view name) {
  return std::any_of(groups.begin(), groups.end(), [&](const EventGroup& group) {
    return std::any_of(group.members.begin(), group.members.end(),
                       [&](const Event& event) { return EventType{.name = event.name}.is(name); });
  });
}

constexpr const char* kSwitchEvent = kSchedEvents[0];

// Those that this kernel lacks are left out. If tracefs cannot tell, they come with its reason.
void add_tracepoints(std::span<const char* const> names, const Roots& roots,
                     std::vector<Event>& events) {
  Tracefs tracefs(roots);
  Resolver resolver(roots);
  for (const std::string_view name : names) {
    const auto parts = split(name, ':');
    const TracepointMatches matches = tracefs.match(parts[0], parts[1]);
    if (matches.found.empty() && matches.problem.empty()) continue;
    events.push_back(resolver.resolve(name).front().members.front());
  }
}

Diagnostics notes_on_models(const ReportOptions& reports, const SamplingPlan& plan) {
  const auto reason = [](const std::string& why, const char* tracepoints) {
    return why.empty() ? fmt::format("this kernel has no {} tracepoints", tracepoints) : why;
  };
  Diagnostics diagnostics;
  if (const auto why = plan.why_absent(kSwitchEvent); why && reports.needs_sched()) {
    diagnostics.push_back(
        todo(fmt::format("{} cannot sample the scheduler: {}",
                         reports.sched ? "--sched" : "--timeline", reason(*why, "sched")),
             true));
  }
  if (const auto why = plan.why_absent("gpu_scheduler:"); why && reports.gpu) {
    diagnostics.push_back(todo("--gpu has no report: " + reason(*why, "gpu_scheduler"), true));
  }
  return diagnostics;
}

SamplingRequest sampling_request(const StatOptions& options, const Plan& counted,
                                 const Roots& roots) {
  Resolver resolver(roots, options.events.resolve);
  std::vector<EventGroup> groups;
  const auto add = [&](std::string_view text, std::string_view filter) {
    for (EventGroup& group : resolver.resolve(text, filter)) groups.push_back(std::move(group));
  };
  for (const EventArgument& argument : options.trace.arguments) add(argument.text, argument.filter);
  for (const SpanRequest& span : options.trace.reports.summary.spans) {
    if (!has_event_named(groups, span.start)) add(span.start, "");
    if (!has_event_named(groups, span.end)) add(span.end, "");
  }

  SamplingRequest request{.core_types = resolver.core_types_among(groups)};
  for (EventGroup& group : groups) {
    for (Event& event : group.members) request.events.push_back(std::move(event));
  }
  for (const PlannedEvent& planned : counted.events) {
    const std::string& cgroup = planned.event.cgroup;
    if (cgroup.empty() || (!request.cgroups.empty() && request.cgroups.back() == cgroup)) continue;
    request.cgroups.push_back(cgroup);
  }
  if (options.trace.reports.needs_sched()) {
    add_tracepoints(kSchedEvents, roots, request.auxiliary);
    request.switches_unless = kSwitchEvent;
  }
  if (options.trace.reports.needs_gpu()) add_tracepoints(kGpuEvents, roots, request.auxiliary);
  return request;
}

}  // namespace

LiveTrace::LiveTrace(const Machine& machine, const StatOptions& options, const Target& target,
                     const Plan& counted)
    : options_(options),
      plan_(plan_sampling(machine, sampling_request(options, counted, machine.roots), target)),
      reports_(options.trace.reports, options.trace.has_summary()),
      capture_(machine, plan_, reports_.sink()) {
  require_known_fields();
  reports_.expect_cpus(plan_.online);
  if (target.kind == Target::Kind::threads) focus_.tids = target.ids;
  if (target.kind != Target::Kind::processes || target.skip_inaccessible) return;
  focus_.pids = target.ids;
  const Procfs procfs(machine.roots.procfs);
  for (std::size_t i = 0; i < focus_.pids.size(); ++i)
    procfs.list_children(focus_.pids[i], focus_.pids);
}

Diagnostics LiveTrace::diagnostics_so_far() const {
  Diagnostics diagnostics = notes_on_models(options_.trace.reports, plan_);
  add_unique(diagnostics, capture_.diagnostics_so_far());
  return diagnostics;
}

void LiveTrace::start() { capture_.start(); }

void LiveTrace::stop() { capture_.stop(); }

// Nobody can tell which fields a tracepoint has if tracefs cannot be read.
void LiveTrace::require_known_fields() {
  const bool all_known =
      std::none_of(plan_.samplers.begin(), plan_.samplers.end(), [](const Sampler& sampler) {
        return !sampler.event.unavailable.empty() &&
               sampler.event.name.find(':') != std::string::npos;
      });
  if (all_known) reports_.require_all_found();
}

void LiveTrace::attach(const Target& target, const Workload* command, bool on_exec) {
  capture_.attach(target, command, on_exec);
  if (target.kind == Target::Kind::command) focus_.pids.push_back(target.ids.front());
  if (!options_.strict) return;
  if (const auto failure = strict_failure(capture_.diagnostics_so_far())) throw Error(*failure);
}

std::string LiveTrace::interval(std::uint64_t time_ns) {
  const auto sampled = reports_.interval(capture_.catch_up());
  return sampled ? trace_interval_text(*sampled, time_ns) : "";
}

void LiveTrace::finish(Result& result) {
  add_unique(result.diagnostics, notes_on_models(options_.trace.reports, plan_));
  reports_.finish(capture_.finish(), result, focus_);
}

}  // namespace forge_stat::impl
