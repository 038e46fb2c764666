#include "session/spec.hpp"

#include <unistd.h>

#include <algorithm>
#include "kernel/procfs.hpp"

namespace forge_stat::session {
namespace {

using Kind = EventArgument::Kind;

void check_events(const EventOptions& events) {
  forbid(events.resolve.all_user && events.resolve.all_kernel,
         "--all-user and --all-kernel exclude each other");
  forbid(events.none &&
             (events.names_counted_events() || events.has(Kind::cgroups) || events.detail > 0),
         "--null counts no events, so it excludes -e, -M and -d");
  forbid(events.none && events.topdown_level > 0,
         "--null counts no events, so it excludes --topdown");
  forbid(events.each_cgroup && events.has(Kind::cgroups),
         "-G and --for-each-cgroup exclude each other");
}

// Whether the command's counts are divided among its tasks.
bool divides_command(const Spec& spec) {
  const Aggregation by = spec.rows.aggregation;
  return by == Aggregation::process || by == Aggregation::comm ||
         (by == Aggregation::thread && !spec.attaches() && !spec.counts_cpus());
}

constexpr const char* kIdsChange =
    "processes and threads have other ids in each run, so -r, --no-multiplex and --baseline need "
    "--per-comm";

bool has_several_runs(const Spec& spec) {
  return spec.repeat.runs != 1 || spec.repeat.in_passes || spec.comparison.baseline;
}

void check_division(const Spec& spec) {
  forbid(spec.attaches() || spec.counts_cpus(),
         "--per-process and --per-comm divide the counts of a command, so they need one, and "
         "exclude -a, -C, -G, -p and -t");
  forbid(spec.target.no_inherit, "-i counts one thread, which leaves nothing to divide");
  forbid(spec.events.none, "--null counts no events, which leaves nothing to divide");
  forbid(spec.window.interval > 0,
         "a command's tasks report their counts only when they exit, so -I cannot divide them");
  forbid(spec.rows.aggregation != Aggregation::comm && has_several_runs(spec), kIdsChange);
}

void check_regions(const Spec& spec) {
  const Aggregation by = spec.regions.by;
  forbid(spec.attaches() || spec.counts_cpus(),
         "--regions counts the regions of a command, so it needs one, and excludes -a, -C, -G, -p "
         "and -t");
  forbid(by != Aggregation::all && by != Aggregation::thread && by != Aggregation::process &&
             by != Aggregation::comm,
         "--regions can divide its counts only by --per-thread, --per-process or --per-comm");
  forbid(spec.target.no_inherit,
         "every thread counts the regions that it marks, so --regions excludes -i");
  forbid(spec.window.interval > 0 || !spec.window.starts_at_once() || spec.window.control,
         "the markers decide when regions are counted, so --regions excludes -I, -D and --control");
  forbid(by != Aggregation::all && by != Aggregation::comm && has_several_runs(spec), kIdsChange);
}

void check_target(const Spec& spec) {
  const Aggregation aggregation = spec.rows.aggregation;
  forbid(!spec.target.pids.empty() && !spec.target.tids.empty(), "-p and -t exclude each other");
  forbid(spec.target.children && spec.target.pids.empty(), "--children needs -p");
  forbid(spec.events.names_cgroups() && (spec.attaches() || aggregation == Aggregation::thread),
         "cgroups are counted on CPUs, so they exclude -p, -t and --per-thread");
  if (spec.regions.wanted) {
    check_regions(spec);
  } else if (divides_command(spec)) {
    check_division(spec);
  } else if (aggregation == Aggregation::thread) {
    forbid(!spec.attaches() && !spec.target.cpus.empty(),
           "--per-thread needs a command, -p, -t or -a");
  } else {
    forbid(aggregation != Aggregation::all && !spec.counts_cpus(),
           "-A and --per-* divide the counts by CPU, so they need -a or -C");
  }
}

void check_windows(const Spec& spec) {
  const WindowOptions& window = spec.window;
  forbid(window.interval_count > 0 && window.interval == 0, "--interval-count needs -I");
  forbid(window.start_disabled && !window.control,
         "-D -1 needs --control: nothing else could start the counting");
}

void check_repeats(const Spec& spec) {
  const RepeatOptions& repeat = spec.repeat;
  forbid(repeat.runs != 1 && spec.command.empty(), "-r needs a command to repeat");
  forbid(repeat.warmups > 0 && spec.command.empty(), "--warmup needs a command to repeat");
  forbid(repeat.in_passes && spec.command.empty(), "--no-multiplex needs a command to repeat");
  forbid(repeat.in_passes &&
             (spec.window.interval > 0 ||
              std::ranges::any_of(spec.instruments,
                                  [&](const auto& each) { return each->wanted(spec); })),
         "--no-multiplex joins the totals of several runs, so it excludes -I and tracing, which "
         "follow one");
}

}  // namespace

#define INSTRUMENT(make_request) std::unique_ptr<InstrumentRequest> make_request();
#include "session/instruments/instruments.def"
#undef INSTRUMENT

InstrumentRequests instrument_requests() {
  InstrumentRequests requests;
#define INSTRUMENT(make_request) requests.push_back((make_request)());
#include "session/instruments/instruments.def"  // NOLINT(readability-duplicate-include)
#undef INSTRUMENT
  return requests;
}

void forbid(bool contradiction, const char* message) {
  if (contradiction) throw Error(message);
}

bool EventOptions::has(Kind kind) const {
  return std::ranges::count(arguments, kind, &EventArgument::kind) > 0;
}

bool EventOptions::names_counted_events() const {
  return has(Kind::events) || has(Kind::pfm_events) || has(Kind::metrics);
}

bool Spec::counts_cpus() const {
  return !attaches() &&
         (target.all_cpus || !target.cpus.empty() || events.names_cgroups() || command.empty());
}

void Spec::enforce_strict(const Diagnostics& diagnostics) const {
  if (const auto failure = strict ? strict_failure(diagnostics) : std::nullopt)
    throw Error(*failure);
}

void Spec::check() const {
  check_events(events);
  check_target(*this);
  check_windows(*this);
  check_repeats(*this);
  for (const auto& instrument : instruments) instrument->check(*this);
}

attach::Target choose_target(const Spec& spec, const Roots& roots) {
  const bool per_thread = spec.rows.aggregation == Aggregation::thread && !divides_command(spec);
  // Nothing says which thread started another, so threads are counted without their offspring.
  attach::Target target{
      .inherit = !spec.target.no_inherit && !per_thread && spec.target.tids.empty(),
      .per_location = spec.rows.aggregation != Aggregation::all && !spec.regions.wanted,
      .whole_run = spec.window.starts_at_once() && !spec.window.control,
      .per_task = divides_command(spec)};
  if (!spec.target.tids.empty()) {
    target.kind = attach::Target::Kind::threads;
    target.ids = spec.target.tids;
  } else if (!spec.target.pids.empty()) {
    target.kind = attach::Target::Kind::processes;
    target.ids = spec.target.pids;
    target.children = spec.target.children;
  } else if (per_thread) {
    target.kind = attach::Target::Kind::processes;
    target.skip_inaccessible = true;
    kernel::Procfs(roots.procfs)
        .list_processes(target.ids)
        .throw_if_failed("cannot list the processes");
    std::erase(target.ids, getpid());
  } else if (spec.counts_cpus()) {
    target.kind = attach::Target::Kind::cpus;
    target.cpus = spec.target.cpus;
  }
  attach::validate(target, roots);
  return target;
}

}  // namespace forge_stat::session
