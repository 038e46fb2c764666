#include "cli/live_trace.hpp"

#include <algorithm>

#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

bool has_event_named(const std::vector<EventGroup>& groups, std::string_view name) {
  return std::any_of(groups.begin(), groups.end(), [&](const EventGroup& group) {
    return std::any_of(group.members.begin(), group.members.end(),
                       [&](const Event& event) { return EventType{.name = event.name}.is(name); });
  });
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
}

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
  if (!options_.strict) return;
  if (const auto failure = strict_failure(capture_.notes_so_far())) throw Error(*failure);
}

std::string LiveTrace::interval(std::uint64_t time_ns) {
  const auto sampled = reports_.interval(capture_.catch_up());
  return sampled ? trace_interval_text(*sampled, time_ns) : "";
}

void LiveTrace::finish(Result& result) { reports_.finish(capture_.finish(), result); }

}  // namespace forge_stat::impl
