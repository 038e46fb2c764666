#include "count/plan.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "result/codes.hpp"

namespace forge_stat::impl {
namespace {

bool is_grouped(const Plan& plan, std::size_t event) {
  const auto beside = [&](std::size_t other) {
    return other < plan.events.size() &&
           plan.events[other].typed_group == plan.events[event].typed_group;
  };
  return beside(event - 1) || beside(event + 1);
}

std::size_t copies_of(const Encoding& encoding, const Target& target, std::size_t spots,
                      std::size_t lanes) {
  if (encoding.kind == PmuKind::uncore) return encoding.cpus.size();
  if (encoding.kind != PmuKind::hybrid_core) return target.counts_cpus() ? spots : spots * lanes;
  return target.counts_cpus() ? encoding.cpus.intersect(target.cpus).size() : spots;
}

}  // namespace

WarmEvents::~WarmEvents() {
  std::vector<int> slow;
  for (Held& held : held_) {
    if (held.type == PERF_TYPE_TRACEPOINT) slow.push_back(held.fd.release());
  }
  if (!slow.empty()) kernel_->close_in_background(slow);
}

void WarmEvents::keep(const perf_event_attr& attr, EventFd fd) {
  if (attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT) return;
  const bool known = std::any_of(held_.begin(), held_.end(), [&](const Held& held) {
    return held.type == attr.type && held.config == attr.config;
  });
  if (!known) held_.push_back({attr.type, attr.config, std::move(fd)});
}

perf_event_attr Plan::attr(const KernelGroup& group, const KernelGroup::Member& member,
                           bool leads) const {
  // Members open enabled, and follow their leader. One that is enabled on its own later reads 0 if
  // it belongs to another PMU.
  perf_event_attr result = encoding(member).attr;
  result.disabled = leads;
  result.pinned = leads && group.pinned;
  result.exclusive = leads && group.exclusive;
  result.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  if (leads && group.members.size() > 1) result.read_format |= PERF_FORMAT_GROUP;
  return result;
}

std::optional<std::size_t> Plan::group_of(std::size_t event) const {
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const KernelGroup::Member& member : groups[group].members) {
      if (member.event == event) return group;
    }
  }
  return std::nullopt;
}

Diagnostics Plan::diagnose_events() const {
  Diagnostics found;
  for (const PlannedEvent& planned : events) {
    if (planned.source != Source::none) continue;
    add_for_name(found, kNotSupported({}, planned.reason), planned.event.name);
  }
  return found;
}

std::size_t descriptors_needed(const Plan& plan, const Target& target, std::size_t spots) {
  std::size_t counters = 0;
  std::set<std::string_view> cgroups;
  std::set<std::string_view> witnessed;
  for (std::size_t index = 0; index < plan.events.size(); ++index) {
    const Event& event = plan.events[index].event;
    cgroups.insert(event.cgroup);
    for (const Encoding& encoding : event.encodings) {
      counters += copies_of(encoding, target, spots, is_grouped(plan, index) ? plan.core_types : 1);
      if (encoding.attr.pinned || encoding.attr.exclusive) witnessed.insert(event.cgroup);
    }
  }
  // An event may be kept warm, a cgroup has its folder and its times, and a task has its watches.
  return counters + witnessed.size() * spots + plan.events.size() +
         2 * (cgroups.size() + target.ids.size());
}

Error too_few_descriptors(int error, std::size_t wanted) {
  constexpr std::size_t kForOtherFiles = 32;
  const std::size_t needed = wanted + kForOtherFiles;
  if (error == ENFILE) {
    return system_error(fmt::format("counting needs {} file descriptors", needed), error,
                        "raise fs.file-max, or count fewer events, threads or CPUs");
  }
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return Error(fmt::format("counting needs {0} file descriptors, and the limit is {1}\n  raise it "
                           "with `ulimit -n {0}`, or count fewer events, threads or CPUs",
                           needed, limit.rlim_cur),
               error);
}

}  // namespace forge_stat::impl
