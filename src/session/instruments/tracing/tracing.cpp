#include "session/instruments/tracing/tracing.hpp"

#include <algorithm>
#include <set>

#include "analysis/analyser_set.hpp"
#include "analysis/task_label.hpp"
#include "base/text.hpp"
#include "events/tracefs.hpp"
#include "kernel/topology.hpp"
#include "session/instruments/tracing/coverage.hpp"
#include "session/instruments/tracing/total_check.hpp"

namespace forge_stat::session {
namespace {

bool has_event_named(const std::vector<events::EventGroup>& groups, std::string_view name) {
  return std::ranges::any_of(groups, [&](const events::EventGroup& group) {
    return std::ranges::any_of(group.members, [&](const events::Event& event) {
      return trace::EventType{.name = event.name}.is(name);
    });
  });
}

// Those that this kernel lacks are left out. If tracefs cannot tell, they come with its reason.
void add_tracepoints(std::span<const std::string> names, const Roots& roots,
                     std::vector<events::Event>& events) {
  events::Tracefs tracefs(roots);
  events::Resolver resolver(roots);
  for (const std::string_view name : names) {
    const auto parts = split(name, ':');
    const events::TracepointMatches matches = tracefs.match(parts[0], parts[1]);
    if (matches.found.empty() && matches.problem.empty()) continue;
    events.push_back(resolver.resolve(name).front().members.front());
  }
}

void add_fallback(const analysis::NeededEvents::Fallback& fallback, const Roots& roots,
                  std::vector<events::Event>& events) {
  for (const events::Event& event : events) {
    if (event.name.starts_with(fallback.for_prefix)) return;
  }
  std::vector<events::Event> found;
  add_tracepoints(fallback.events, roots, found);
  if (found.size() == fallback.events.size())
    events.insert(events.end(), found.begin(), found.end());
}

// A copy keeps the filter of the event that it is made from.
void add_copies(std::span<const std::string> names, capture::SamplingRequest& request) {
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const auto original = std::ranges::find_if(request.events, [&](const events::Event& event) {
      return trace::EventType{.name = event.name}.is(name);
    });
    if (original == request.events.end() || original->tracepoint.empty() ||
        original->encodings.empty())
      continue;
    request.auxiliary.push_back(*original);
    request.auxiliary.back().name = name + std::string(analysis::kEverywhere);
  }
}

capture::SamplingRequest sampling_request(const EventOptions& options,
                                          const analysis::AnalyserSet& analysers,
                                          const attach::Target& target, const count::Plan& counted,
                                          const Roots& roots, bool recorded) {
  analysis::NeededEvents needed;
  for (const auto& analyser : analysers) analyser->add_needed_events(needed);

  events::Resolver resolver(roots, options.resolve);
  std::vector<events::EventGroup> groups;
  const auto add = [&](std::string_view text, std::string_view filter) {
    for (events::EventGroup& group : resolver.resolve(text, filter))
      groups.push_back(std::move(group));
  };
  for (const EventArgument& argument : options.arguments) {
    if (argument.kind == EventArgument::Kind::sampled) add(argument.text, argument.filter);
  }
  for (const std::string& name : needed.on_target) {
    if (!has_event_named(groups, name)) add(name, "");
  }

  const std::size_t traced = groups.size();
  for (const std::string& list : needed.profiled) add(list, "");

  capture::SamplingRequest request{.stack_bytes = needed.stack_bytes,
                                   .recorded = recorded,
                                   .switch_tracepoint = needed.switch_tracepoint,
                                   .core_types = resolver.core_types_among(groups)};
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (events::Event& event : groups[group].members)
      (group < traced ? request.events : request.profiled).push_back(std::move(event));
  }
  request.cgroups = cgroups_counted_by(counted);
  if (!target.counts_cpus() || !request.cgroups.empty() ||
      target.cpus != kernel::online_cpus(roots))
    add_copies(needed.also_everywhere, request);
  add_tracepoints(needed.on_every_cpu, roots, request.auxiliary);
  for (const auto& fallback : needed.fallbacks) add_fallback(fallback, roots, request.auxiliary);
  return request;
}

class Tracing final : public Instrument {
 public:
  Tracing(const Spec& spec, const analysis::AnalyserRequests& analysers,
          capture::CaptureOptions capture, const kernel::Machine& machine,
          const attach::Target& target, const count::Plan& counted, const Names& left_out)
      : spec_(spec),
        options_(std::move(capture)),
        analysers_(analysers, spec.events.has(EventArgument::Kind::sampled), left_out),
        plan_(capture::plan_sampling(machine,
                                     sampling_request(spec.events, analysers_, target, counted,
                                                      machine.roots, options_.record.has_value()),
                                     target)),
        capture_(machine, plan_, analysers_.sink()),
        totals_(counted.events, plan_) {
    // Nobody can tell which fields a tracepoint has if tracefs cannot be read.
    const bool fields_known =
        std::ranges::none_of(plan_.samplers, [](const capture::Sampler& sampler) {
          return !sampler.event.unavailable.empty() &&
                 sampler.event.name.find(':') != std::string::npos;
        });
    for (const auto& analyser : analysers_) {
      if (fields_known) analyser->require_all_found();
      analyser->expect_cpus(plan_.online);
      if (spec.window.interval > 0) analyser->expect_intervals();
    }
  }

  [[nodiscard]] std::string explain() const override { return explain_sampling(plan_); }

  [[nodiscard]] Diagnostics diagnose_in_advance() const override {
    Diagnostics diagnostics = diagnose_absent();
    add_unique(diagnostics, capture_.diagnostics_so_far());
    return diagnostics;
  }

  void open(const attach::Target& target) override {
    capture_.open(target, options_);
    keeps_rings_ = true;
  }

  void attach(const RunStart& run) override {
    if (!keeps_rings_) capture_.open(run.target, options_);
    if (runs_++ > 0 && plan_.has_maps) {
      capture_.catch_up();
      for (const auto& analyser : analysers_) analyser->next_run();
    }
    add_to_focus(focus_, run.target, capture_.attach(run.target, run.command, run.on_exec),
                 plan_.cgroups);
    lasts_from_exec_to_exit_ = run.on_exec && run.target.whole_run;
    if (spec_.strict) spec_.enforce_strict(capture_.diagnostics_so_far());
  }

  void start() override { capture_.start(); }
  void stop() override { capture_.stop(); }
  void add_descriptors(std::vector<pollfd>& fds) const override { capture_.add_descriptors(fds); }
  void on_ready() override { capture_.drain(); }
  void detach(RunOutcome& outcome) override {
    totals_.add_run(outcome.table, capture_.detach(!outcome.cut_short.empty()),
                    lasts_from_exec_to_exit_ && !outcome.timed_out);
    if (!keeps_rings_) capture_.close_rings();
  }

  void add_to(Interval& interval) override {
    const trace::TraceFacts facts = capture_.catch_up();
    for (const auto& analyser : analysers_) {
      interval.text += analyser->interval({facts, interval.table, interval.from_ns, interval.to_ns,
                                           interval.time_ns, focus_, interval.sections});
    }
    if (!interval.sections.empty())
      interval.text += analysis::new_losses_line(facts.lost, lost_, interval.time_ns);
  }

  void finish(Result& result) override {
    add_unique(result.diagnostics, diagnose_absent());
    for (const auto& analyser : analysers_) {
      if (runs_ > result.run_elapsed_ns.size()) analyser->drop_last_run();
    }
    analysers_.finish(capture_.finish(), focus_, result);
    add_unique(result.diagnostics, totals_.diagnostics());
  }

  [[nodiscard]] std::optional<std::string> failure() const override { return capture_.failure(); }
  Diagnostics write_files(const analysis::FileContext& context) override {
    return analysers_.write_files(context);
  }

 private:
  [[nodiscard]] Diagnostics diagnose_absent() const {
    const analysis::WhyAbsent why = [&](std::string_view prefix) {
      std::optional<std::string> reason = plan_.why_absent(prefix);
      if (reason == "" && prefix.ends_with(analysis::kEverywhere)) reason.reset();  // Not needed.
      if (reason == "")
        reason = fmt::format("this kernel has no {} tracepoints", split(prefix, ':')[0]);
      return reason;
    };
    Diagnostics diagnostics;
    for (const auto& analyser : analysers_) analyser->diagnose_absent(why, diagnostics);
    return diagnostics;
  }

  const Spec& spec_;
  const capture::CaptureOptions options_;
  analysis::AnalyserSet analysers_;
  const capture::SamplingPlan plan_;
  capture::Capture capture_;
  TotalCheck totals_;
  analysis::Focus focus_;
  std::size_t runs_ = 0;
  std::uint64_t lost_ = 0;  // Until the last interval.
  // `compare` does not call open(), so that its commands need not all hold rings at once.
  bool keeps_rings_ = false;
  bool lasts_from_exec_to_exit_ = false;
};

}  // namespace

std::unique_ptr<Instrument> tracing_instrument(const Spec& spec,
                                               const analysis::AnalyserRequests& analysers,
                                               const capture::CaptureOptions& capture,
                                               const kernel::Machine& machine,
                                               const attach::Target& target,
                                               const count::Plan& counted, const Names& left_out) {
  return std::make_unique<Tracing>(spec, analysers, capture, machine, target, counted, left_out);
}

Names cgroups_counted_by(const count::Plan& counted) {
  Names cgroups;
  for (const attach::PlannedEvent& planned : counted.events) {
    const std::string& cgroup = planned.event.cgroup;
    if (!cgroup.empty() && (cgroups.empty() || cgroups.back() != cgroup)) cgroups.push_back(cgroup);
  }
  return cgroups;
}

}  // namespace forge_stat::session
