#include "attach/probe.hpp"

#include <algorithm>
#include <cerrno>

#include "attach/descriptor_limit.hpp"
#include "attach/failure_explainer.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "events/core_quirks.hpp"
#include "kernel/cgroup.hpp"
#include "kernel/topology.hpp"
#include "result/codes.hpp"

namespace forge_stat::attach {
namespace {

perf_event_attr probe_attr(perf_event_attr attr) {
  attr.disabled = 1;
  attr.pinned = 0;
  attr.exclusive = 0;
  return attr;
}

bool is_whole_command(const Target& target) {
  return target.kind == Target::Kind::command && target.inherit && target.whole_run;
}

// Why a tool event cannot be measured for this target. Empty if it can.
std::string why_unmeasurable(Tool tool, const Target& target, const std::string& cgroup,
                             const Roots& roots) {
  if (tool == Tool::max_rss && !is_whole_command(target)) {
    return "the kernel keeps a peak only for the whole life of a command and its children";
  }
  if (tool == Tool::duration_time || cgroup.empty()) return "";
  if (target.per_location || target.cpus != kernel::online_cpus(roots)) {
    return "the kernel keeps a cgroup's time only as a sum over all CPUs";
  }
  const std::string stat =
      read_if_present(kernel::cgroup_folder(roots, cgroup) + "/cpu.stat").value_or("");
  if (stat.find("user_usec") == std::string::npos) {
    return "the cgroup has no times in cpu.stat, which needs cgroup version 2";
  }
  return "";
}

bool measures_switches(const Target& target) {
  return is_whole_command(target) || (!target.counts_cpus() && !target.inherit);
}

class Prober {
 public:
  Prober(const kernel::Machine& machine, const Target& target, ProbedEvents& probed)
      : machine_(machine), target_(target), probed_(probed), explainer_(machine) {}

  void probe_event(std::size_t index) {
    PlannedEvent& planned = probed_.events[index];
    events::Event& event = planned.event;
    if (event.tool) {
      planned.reason = why_unmeasurable(*event.tool, target_, event.cgroup, machine_.roots);
      if (planned.reason.empty()) planned.source = Source::tool;
      return;
    }
    planned.reason = event.unavailable;
    planned.refused = event.refused;

    std::vector<events::Encoding> working;
    std::vector<std::string> failing;
    bool user_only = false;
    for (events::Encoding& encoding : event.encodings) {
      if (target_.counts_cpus() && events::is_bound_to_cpus(encoding.kind) &&
          encoding.cpus.intersect(target_.cpus).empty()) {
        planned.reason = fmt::format("its PMU counts on CPUs {}, and none of them is being counted",
                                     encoding.cpus.to_string());
      } else if (!target_.counts_cpus() && encoding.kind == events::PmuKind::uncore &&
                 target_.per_location) {
        planned.reason = "its PMU counts a whole package, never a thread";
      } else if (event.snapshot && !target_.counts_cpus() && target_.inherit &&
                 encoding.kind != events::PmuKind::uncore) {
        planned.reason =
            "it is a level, and the kernel would add up those of all the tasks: use -a, -C or -i";
      } else if (!event.cgroup.empty() && encoding.kind == events::PmuKind::uncore) {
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

    if (!failing.empty()) diagnose(event, kPmusLeftOut({}, failing, planned.reason));
    planned.source = Source::kernel;
    planned.reason.clear();
    planned.refused = false;
    const events::Encoding& first = event.encodings.front();
    if (user_only) {
      limit_to_user_mode(planned);
    } else if (event.kernel_only && first.attr.exclude_kernel != 0) {
      diagnose(event, kAlwaysZero({}));
    }
    if (planned.source != Source::kernel) return;
    diagnose_misleading_name(event);
    if (target_.counts_cpus()) return;
    if (first.kind == events::PmuKind::uncore) {
      diagnose(event, kWholeMachine({}));
    } else if (first.kind == events::PmuKind::hybrid_core &&
               event.encodings.size() < probed_.core_types) {
      diagnose(event, kSomeCoresOnly({}));
    }
  }

 private:
  struct Outcome {
    int error = 0;
    bool user_only = false;  // The fallback to user mode was taken.
  };

  // For events that open and count, but not what their name or a modifier promises.
  void diagnose_misleading_name(const events::Event& event) {
    const perf_event_attr& attr = event.encodings.front().attr;
    const bool only_counts = attr.sample_period == 0;
    if (event.role == Role::clock && (attr.exclude_kernel != 0 || attr.exclude_user != 0))
      diagnose(event, kClockIgnoresLevels({}));
    if (attr.type == PERF_TYPE_BREAKPOINT && is_never_mapped(attr.bp_addr))
      diagnose(event, kAddressNeverMapped({}));
    if (only_counts && attr.exclude_idle != 0) diagnose(event, kIdleNotExcluded({}));
    if (only_counts && event.needs_sampling) diagnose(event, kNeedsSampling({}));
    if (events::counts_second_level_tlb(event.role, machine_.roots))
      diagnose(event, kSecondLevelTlb({}));
  }

  Outcome probe_encoding(std::size_t index, events::Encoding& encoding) {
    const PlannedEvent& planned = probed_.events[index];
    const perf_event_attr as_typed = encoding.attr;
    const Outcome alone = open_with_fallbacks(planned.event, encoding, -1);
    if (alone.error != EINVAL || encoding.topdown != events::TopdownPart::none) return alone;

    // Some events, such as Intel's mem-loads, exist only under a particular leader.
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (probed_.events[earlier].typed_group != planned.typed_group) continue;
      for (const events::Encoding& other : probed_.events[earlier].event.encodings) {
        if (other.kind != encoding.kind || other.pmu != encoding.pmu) continue;
        const kernel::EventFd leader(machine_.kernel, probe_attr(other.attr), location_for(other));
        encoding.attr = as_typed;
        return leader ? open_with_fallbacks(planned.event, encoding, leader.get()) : alone;
      }
    }
    return alone;
  }

  kernel::EventFd open_once(const events::Encoding& encoding, int group_fd) {
    const perf_event_attr attr = probe_attr(encoding.attr);
    if (encoding.topdown != events::TopdownPart::fraction)
      return {machine_.kernel, attr, location_for(encoding), group_fd};
    kernel::EventFd slots(machine_.kernel, events::slots_for(attr), location_for(encoding));
    if (!slots) return slots;
    kernel::EventFd fraction(machine_.kernel, attr, location_for(encoding), slots.get());
    // The leader has to outlive its member, so it is the one to keep.
    return fraction ? std::move(slots) : std::move(fraction);
  }

  // A fallback never overrides a modifier that the user chose.
  Outcome open_with_fallbacks(const events::Event& event, events::Encoding& encoding,
                              int group_fd) {
    Outcome outcome;
    bool with_guests = false;
    perf_event_attr& attr = encoding.attr;
    kernel::EventFd fd;
    bool own_code = false;
    while (!(fd = open_once(encoding, group_fd))) {
      const int error = fd.error();
      const bool rejected = error == EINVAL || error == EOPNOTSUPP;
      require_descriptor(error, probed_, target_, probed_.locations);
      if (kernel::is_permission_error(error) && !event.levels_chosen && attr.exclude_kernel == 0) {
        attr.exclude_kernel = attr.exclude_hv = 1;
        attr.exclude_callchain_kernel = (attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
        outcome.user_only = true;
      } else if (event.most_precise && attr.precise_ip > 0) {
        --attr.precise_ip;  // On any error: AMD's is ENOENT.
      } else if (const auto own = error == ENOENT ? events::in_own_code(encoding, machine_.roots)
                                                  : std::nullopt) {
        attr = *own;
        own_code = true;
      } else if (rejected && !event.guest_chosen && attr.exclude_guest != 0) {
        attr.exclude_guest = 0;
        with_guests = true;
      } else {
        return {error, outcome.user_only};
      }
    }
    if (own_code) diagnose(event, kInOwnCode({}));
    if (with_guests) diagnose(event, kIncludesGuests({}));
    if (!event.filter.empty()) {
      if (const int failed = machine_.kernel.set_filter(fd.get(), event.filter.c_str())) {
        throw system_error(
            fmt::format("the kernel rejects the filter {} for {}", quote(event.filter),
                        quote(event.name)),
            -failed,
            "a filter compares the fields in the tracepoint's format file: 'prev_pid == 1'");
      }
    }
    if (group_fd < 0) probed_.warm.keep(encoding.attr, std::move(fd));
    return outcome;
  }

  // Events for tasks are probed on our own thread. What differs between tasks shows when attaching.
  [[nodiscard]] kernel::Location location_for(const events::Encoding& encoding) const {
    if (!target_.counts_cpus()) {
      if (encoding.kind != events::PmuKind::uncore || encoding.cpus.empty()) return {};
      return {-1, encoding.cpus.front()};
    }
    if (!events::is_bound_to_cpus(encoding.kind)) return {-1, target_.cpus.front()};
    return {-1, encoding.cpus.intersect(target_.cpus).front()};
  }

  void record_failure(PlannedEvent& planned, const events::Encoding& encoding, Outcome outcome) {
    Access needed = encoding.attr.exclude_kernel != 0 ? Access::user_mode : Access::kernel_mode;
    if (location_for(encoding).pid < 0) needed = Access::cpus;
    planned.refused = kernel::is_permission_error(outcome.error) || outcome.error == ENOSYS;

    // It was our own fallback that this PMU rejected, so the blocker is still the permission.
    const bool rejects_user_only =
        outcome.user_only && outcome.error == EINVAL && encoding.attr.type >= PERF_TYPE_MAX &&
        (encoding.kind == events::PmuKind::other || needed == Access::cpus);
    if (rejects_user_only) {
      planned.reason = "its PMU cannot count user mode alone, and " +
                       explainer_.explain(EACCES, encoding, std::min(needed, Access::kernel_mode));
    } else {
      planned.reason = explainer_.explain(outcome.error, encoding, needed);
    }
  }

  void limit_to_user_mode(PlannedEvent& planned) {
    events::Event& event = planned.event;
    if (!event.kernel_only) {
      event.name = events::user_only_name(event.name);
      if (event.role != Role::clock) diagnose(event, kUserModeOnly({}, explainer_.why_user_only()));
      return;
    }
    // Counted user-only, it would read 0 whatever happened.
    event.encodings.clear();
    planned.source = Source::none;
    planned.reason = "it happens only in kernel mode, and " + explainer_.why_user_only();
    fall_back_to_rusage(planned);
  }

  void fall_back_to_rusage(PlannedEvent& planned) {
    if (planned.event.role != Role::context_switches || !measures_switches(target_)) return;
    planned.source = Source::rusage;
    planned.reason.clear();
    diagnose(planned.event, kFromRusage({}));
  }

  // Events with the same diagnostic share one, which names them all.
  void diagnose(const events::Event& event, Diagnostic unnamed) {
    add_for_name(probed_.diagnostics, std::move(unnamed), event.name);
  }

  const kernel::Machine& machine_;
  const Target& target_;
  ProbedEvents& probed_;
  FailureExplainer explainer_;
};

}  // namespace

// The first pages are kept unmapped to catch null pointers. On x86-64, addresses between the
// programs' half and the kernel's do not exist.
bool is_never_mapped(std::uint64_t address) {
#if defined(__x86_64__)
  if (address >> 56 != 0 && address >> 56 != 0xff) return true;
#endif
  return address < 0x8000;
}

ProbedEvents probe(const kernel::Machine& machine, std::vector<events::EventGroup> typed,
                   const Target& target, std::size_t core_types, std::size_t locations) {
  ProbedEvents probed{WarmEvents(machine.kernel), {}, {}, core_types, locations};
  for (std::size_t group = 0; group < typed.size(); ++group) {
    for (events::Event& event : typed[group].members)
      probed.events.push_back({std::move(event), group});
  }
  Prober prober(machine, target, probed);
  for (std::size_t index = 0; index < probed.events.size(); ++index) prober.probe_event(index);
  return probed;
}

}  // namespace forge_stat::attach
