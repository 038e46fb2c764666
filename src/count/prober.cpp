#include "count/prober.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "count/fallback.hpp"
#include "count/usage_source.hpp"
#include "result/codes.hpp"

namespace forge_stat::impl {
namespace {

perf_event_attr idle(perf_event_attr attr) {
  attr.disabled = 1;
  attr.pinned = 0;
  attr.exclusive = 0;
  return attr;
}

bool is_bound_to_cpus(const Encoding& encoding) {
  return encoding.kind == PmuKind::hybrid_core || encoding.kind == PmuKind::uncore;
}

}  // namespace

void Prober::probe_all() {
  for (std::size_t index = 0; index < plan_.events.size(); ++index) probe(index);
}

void Prober::probe(std::size_t index) {
  PlannedEvent& planned = plan_.events[index];
  Event& event = planned.event;
  if (event.tool) {
    planned.reason = why_unmeasurable(*event.tool, target_, event.cgroup, machine_.roots);
    if (planned.reason.empty()) planned.source = Source::tool;
    return;
  }
  planned.reason = event.unavailable;
  planned.refused = event.refused;

  std::vector<Encoding> working;
  std::vector<std::string> failing;
  bool user_only = false;
  for (Encoding& encoding : event.encodings) {
    if (target_.counts_cpus() && is_bound_to_cpus(encoding) &&
        encoding.cpus.intersect(target_.cpus).empty()) {
      planned.reason = fmt::format("its PMU counts on CPUs {}, and none of them is being counted",
                                   encoding.cpus.to_string());
    } else if (!target_.counts_cpus() && encoding.kind == PmuKind::uncore && target_.per_spot) {
      planned.reason = "its PMU counts a whole package, never a thread";
    } else if (!event.cgroup.empty() && encoding.kind == PmuKind::uncore) {
      planned.reason = "its PMU counts a whole package, never a cgroup";
    } else if (const Outcome outcome = probe_encoding(index, encoding); outcome.error != 0) {
      record_failure(planned, encoding, outcome);
      failing.push_back(encoding.pmu);
    } else {
      user_only = user_only || outcome.user_only;
      working.push_back(encoding);
    }
  }
  event.encodings = std::move(working);
  if (event.encodings.empty()) {
    if (planned.refused) fall_back_to_rusage(planned);
    return;
  }

  if (!failing.empty()) {
    diagnose(event, kPmusLeftOut({}, failing, planned.reason));
  }
  planned.source = Source::kernel;
  planned.reason.clear();
  planned.refused = false;
  const Encoding& first = event.encodings.front();
  if (user_only) {
    settle_user_only(planned);
  } else if (event.kernel_only && first.attr.exclude_kernel != 0) {
    diagnose(event, kAlwaysZero({}));
  }
  if (planned.source != Source::kernel || target_.counts_cpus()) return;
  if (first.kind == PmuKind::uncore) {
    diagnose(event, kWholeMachine({}));
  } else if (first.kind == PmuKind::hybrid_core && event.encodings.size() < plan_.core_types) {
    diagnose(event, kSomeCoresOnly({}));
  }
}

Prober::Outcome Prober::probe_encoding(std::size_t index, Encoding& encoding) {
  const PlannedEvent& planned = plan_.events[index];
  const perf_event_attr as_typed = encoding.attr;
  const Outcome alone = open_with_fallbacks(planned.event, encoding, -1);
  if (alone.error != EINVAL) return alone;

  // Some events, such as Intel's topdown-*, exist only under a particular leader.
  for (std::size_t earlier = 0; earlier < index; ++earlier) {
    if (plan_.events[earlier].typed_group != planned.typed_group) continue;
    for (const Encoding& other : plan_.events[earlier].event.encodings) {
      if (other.kind != encoding.kind || other.pmu != encoding.pmu) continue;
      const EventFd leader(machine_.kernel, idle(other.attr), site_for(other));
      encoding.attr = as_typed;
      return leader ? open_with_fallbacks(planned.event, encoding, leader.get()) : alone;
    }
  }
  return alone;
}

Prober::Outcome Prober::open_with_fallbacks(const Event& event, Encoding& encoding, int group_fd) {
  Outcome outcome;
  bool with_guests = false;
  EventFd fd;
  while (!(fd = EventFd(machine_.kernel, idle(encoding.attr), site_for(encoding), group_fd))) {
    if (fd.error() == EMFILE || fd.error() == ENFILE) {
      throw too_few_descriptors(fd.error(), descriptors_needed(plan_, target_, plan_.spots));
    }
    const auto fallback = choose_fallback(fd.error(), event, encoding.attr);
    if (!fallback) return {fd.error(), outcome.user_only};
    outcome.user_only = outcome.user_only || fallback == Fallback::user_only;
    with_guests = with_guests || fallback == Fallback::with_guests;
    apply_fallback(*fallback, encoding.attr);
  }
  if (with_guests) diagnose(event, kIncludesGuests({}));
  if (!event.filter.empty()) {
    if (const int failed = machine_.kernel.set_filter(fd.get(), event.filter.c_str())) {
      throw system_error(
          fmt::format("the kernel rejects the filter {} for {}", quote(event.filter),
                      quote(event.name)),
          -failed, "a filter compares the fields in the tracepoint's format file: 'prev_pid == 1'");
    }
  }
  if (group_fd < 0) plan_.warm.keep(encoding.attr, std::move(fd));
  return outcome;
}

// We stand in for any task: what differs between tasks is found when they are attached to.
Site Prober::site_for(const Encoding& encoding) const {
  if (!target_.counts_cpus()) {
    return encoding.kind == PmuKind::uncore && !encoding.cpus.empty()
               ? Site{-1, encoding.cpus.front()}
               : Site{};
  }
  return {
      -1,
      (is_bound_to_cpus(encoding) ? encoding.cpus.intersect(target_.cpus) : target_.cpus).front()};
}

void Prober::record_failure(PlannedEvent& planned, const Encoding& encoding, Outcome outcome) {
  using Access = Diagnosis::Access;
  Access needed = encoding.attr.exclude_kernel != 0 ? Access::user_mode : Access::kernel_mode;
  if (site_for(encoding).pid < 0) needed = Access::cpus;
  planned.refused = is_refusal(outcome.error) || outcome.error == ENOSYS;

  // It was our own fallback that this PMU rejected, so the blocker is still the permission.
  const bool rejects_user_only = outcome.user_only && outcome.error == EINVAL &&
                                 encoding.attr.type >= PERF_TYPE_MAX &&
                                 (encoding.kind == PmuKind::other || needed == Access::cpus);
  if (rejects_user_only) {
    planned.reason = "its PMU cannot count user mode alone, and " +
                     diagnosis_.explain(EACCES, encoding, std::min(needed, Access::kernel_mode));
  } else {
    planned.reason = diagnosis_.explain(outcome.error, encoding, needed);
  }
}

void Prober::settle_user_only(PlannedEvent& planned) {
  Event& event = planned.event;
  if (!event.kernel_only) {
    event.name = user_only_name(event.name);
    diagnose(event, kUserModeOnly({}, diagnosis_.why_user_only()));
    return;
  }
  // Counted user-only, it would read 0 whatever happened.
  event.encodings.clear();
  planned.source = Source::none;
  planned.reason = "it happens only in kernel mode, and " + diagnosis_.why_user_only();
  fall_back_to_rusage(planned);
}

void Prober::fall_back_to_rusage(PlannedEvent& planned) {
  if (planned.event.role != Role::context_switches || !measures_switches(target_)) return;
  planned.source = Source::rusage;
  planned.reason.clear();
  diagnose(planned.event, kFromRusage({}));
}

void Prober::diagnose(const Event& event, Diagnostic unnamed) {
  add_for_name(plan_.diagnostics, std::move(unnamed), event.name);
}

}  // namespace forge_stat::impl
