#include <fcntl.h>

#include <algorithm>
#include <map>

#include "attach/attach.hpp"
#include "attach/descriptor_limit.hpp"
#include "attach/failure_explainer.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "count/counter_set.hpp"
#include "kernel/cgroup.hpp"
#include "kernel/topology.hpp"
#include "result/codes.hpp"

namespace forge_stat::count {
namespace {

constexpr int kAttemptsPerThread = 8;

bool is_task(const kernel::Location& location) { return location.pid >= 0 && !location.cgroup; }

class CounterOpener {
 public:
  CounterOpener(const kernel::Machine& machine, const Plan& plan, const attach::Target& target,
                bool on_exec)
      : machine_(machine),
        plan_(plan),
        target_(target),
        on_exec_(on_exec),
        attaches_(target.has_running_tasks()),
        explainer_(machine) {}

  CounterSet open() {
    if (target_.kind == attach::Target::Kind::processes) require_spare_descriptors();
    const std::size_t missed = attach::attach_to(
        target_, machine_.roots, [&](const auto& locations) { open_everywhere(locations); });
    if (missed > 0) set_.diagnostics.push_back(kThreadsMaybeNotCounted(missed));
    return std::move(set_);
  }

 private:
  void open_everywhere(const std::vector<kernel::Location>& locations) {
    set_ = {.kernel = &machine_.kernel};
    set_.instances.resize(plan_.events.size());
    set_.failures.resize(plan_.events.size());
    locations_wanted_ = locations.size();
    open_cgroups();
    std::size_t inaccessible = 0;
    for (const kernel::Location& location : locations) {
      const int error = open_with_retries(location);
      if (error == 0 || (error == ESRCH && attaches_)) continue;
      if (!target_.skip_inaccessible) throw cannot_count(location, error);
      ++inaccessible;
    }
    if (set_.locations.empty())
      throw cannot_count(locations.empty() ? kernel::Location{-1} : locations.front(), ESRCH);
    if (inaccessible > 0) set_.diagnostics.push_back(kThreadsInaccessible(inaccessible));
    if (!target_.counts_cpus()) open_uncore_beside_tasks();
    require_spare_descriptors();
  }

  // A fork between two of our opens leaves the child with part of a group: then begin again.
  int open_with_retries(const kernel::Location& location) {
    int error = 0;
    for (int attempt = 0; attempt < kAttemptsPerThread; ++attempt) {
      const std::size_t groups_before = set_.groups.size();
      error = target_.per_task ? open_for_each_task(location.pid) : open_groups_on(location);
      if (error == 0) {
        set_.locations.push_back(location);
        break;
      }
      while (set_.groups.size() > groups_before) set_.groups.pop_back();
      for (std::vector<EventInstance>& instances : set_.instances) {
        while (!instances.empty() && instances.back().location == set_.locations.size())
          instances.pop_back();
      }
      if (!attaches_ || (error != ECHILD && error != ENODEV)) break;
      guard_ = kernel::EventFd(machine_.kernel, kernel::dummy_attr(), {location.pid});
    }
    guard_.reset();
    return error;
  }

  // A task reports its counts to a ring, and an inherited event has one only if it keeps to a CPU.
  int open_for_each_task(pid_t first) {
    set_.task_cpus = kernel::online_cpus(machine_.roots);
    locations_wanted_ = 2 * set_.task_cpus.size() + 1;  // With the rings and the first task's own.
    for (const int cpu : set_.task_cpus) {
      if (const int error = open_groups_on({first, cpu})) return error;
    }
    for (std::size_t event = 0; event < plan_.events.size(); ++event) {
      const std::vector<EventInstance>& instances = set_.instances[event];
      if (instances.empty() || !set_.failures[event].empty()) continue;
      const events::Event& counted = plan_.events[event].event;
      const KernelGroup& group = plan_.groups[instances.front().group];
      if (group.kind != events::PmuKind::software) continue;
      count_first_task(first, counted.encodings.front().attr, counted.filter, instances.front());
      if (set_.task_clock.empty()) set_.task_clock = instances;
    }
    if (const int error = set_.task_clock.empty() ? open_task_clock(first) : 0) return error;
    return keep_events_on(first);
  }

  int open_task_clock(pid_t first) {
    for (const int cpu : set_.task_cpus) {
      const std::size_t record = set_.reading_size();
      if (const int error = open_reference_clock({first, cpu})) return error;
      set_.task_clock.push_back({.record = record, .value = record + record_layout::kLoneValue});
    }
    count_first_task(first, kernel::dummy_attr(), "", set_.task_clock.front());
    return 0;
  }

  // The first task reports nothing. This is for events that need no counter, and it may fail:
  // it matters only when other tasks have not reported either.
  void count_first_task(pid_t first, perf_event_attr attr, const std::string& filter,
                        const EventInstance& instance) {
    attr.read_format = kernel::kFormatTimes;
    attr.disabled = 1;
    attr.pinned = attr.exclusive = 0;
    attr.enable_on_exec = on_exec_;
    OpenGroup own;
    const kernel::EventFd& fd =
        own.fds.emplace_back(machine_.kernel, attr, kernel::Location{first});
    require_descriptor(fd.error());
    if (!fd || (!filter.empty() && machine_.kernel.set_filter(fd.get(), filter.c_str()) != 0))
      return;
    set_.first_task_records[instance.value] = set_.reading_size();
    keep(std::move(own), false, {first});
  }

  // See `guard_`. A child that had the first task's events would not report them. Before Linux 6.2
  // a task keeps its hardware events apart from the others, so they need a guard of their own.
  int keep_events_on(pid_t first) {
    std::vector<perf_event_attr> attrs{kernel::dummy_attr()};
    const auto hardware = std::ranges::find_if(plan_.groups, &KernelGroup::uses_counters);
    if (hardware != plan_.groups.end())
      attrs.push_back(plan_.attr(*hardware, hardware->members.front(), true));
    for (const perf_event_attr& attr : attrs) {
      const int error =
          set_.guards.emplace_back(machine_.kernel, attr, kernel::Location{first}).error();
      require_descriptor(error);
      if (error != 0) return error;
    }
    return 0;
  }

  int open_groups_on(const kernel::Location& location) {
    std::map<std::string, std::size_t> references;
    for (std::size_t index = 0; index < plan_.groups.size(); ++index) {
      const KernelGroup& group = plan_.groups[index];
      const bool belongs = location.cpu < 0
                               ? group.kind != events::PmuKind::uncore
                               : group.cpus.empty() || group.cpus.contains(location.cpu);
      if (!belongs) continue;
      const kernel::Location where =
          group.cgroup.empty()
              ? location
              : kernel::Location{cgroups_.at(group.cgroup).get(), location.cpu, true};
      std::size_t reference = EventInstance::kNoReference;
      if (group.pinned || group.exclusive) {
        const auto [known, added] = references.try_emplace(group.cgroup, set_.reading_size());
        if (const int error = added ? open_reference_clock(where) : 0) return error;
        reference = known->second;
      }
      const EventInstance instance{
          .location = set_.locations.size(), .group = index, .reference = reference};
      if (const int error = open_group(where, instance)) return error;
    }
    return 0;
  }

  // Uncore counts are filed under the first thread, since they are shown only in the sum over all.
  void open_uncore_beside_tasks() {
    for (std::size_t index = 0; index < plan_.groups.size(); ++index) {
      if (plan_.groups[index].kind != events::PmuKind::uncore) continue;
      for (const int cpu : plan_.groups[index].cpus) {
        if (const int error = open_group({-1, cpu}, {.group = index})) {
          throw cannot_count({-1, cpu}, error);
        }
      }
    }
  }

  // Returns an errno only if the thread or CPU is at fault. An event's failure goes to `failures`.
  int open_group(const kernel::Location& location, EventInstance instance) {
    const KernelGroup& planned = plan_.groups[instance.group];
    const bool as_group = planned.members.size() > 1;
    OpenGroup group;
    instance.record = set_.reading_size();
    for (const KernelGroup::Member& member : planned.members) {
      if (member.repeats) {
        count_for_both(planned, member, instance.record);
        continue;
      }
      const bool leads = group.fds.empty();
      kernel::EventFd fd =
          open_event(plan_.attr(planned, member, leads), location, leads ? -1 : group.leader());
      // A task that has swapped its events with a new thread's no longer owns the leader. Begin
      // again with `guard_` open: only then is this error the event's own.
      if (fd.error() == EINVAL && attaches_ && !leads && !guard_) return ENODEV;
      // ENODEV: the CPU has gone offline, or the task has forked since the leader was opened.
      const bool location_failed =
          fd.error() == ESRCH || kernel::is_permission_error(fd.error()) ||
          (fd.error() == ENODEV && (location.cpu >= 0 || (attaches_ && !leads)));
      if (location_failed) return fd.error();
      const std::string& filter = plan_.events[member.event].event.filter;
      int error = fd.error();
      if (fd && !filter.empty()) error = -machine_.kernel.set_filter(fd.get(), filter.c_str());
      if (error != 0) {
        set_.failures[member.event] =
            explainer_.explain(error, plan_.encoding(member), attach::Access::user_mode);
        continue;
      }
      instance.encoding = member.encoding;
      instance.value = instance.record + (as_group ? record_layout::kGroupValues + group.fds.size()
                                                   : record_layout::kLoneValue);
      if (!member.hidden_slots) set_.instances[member.event].push_back(instance);
      group.fds.push_back(std::move(fd));
    }
    if (planned.kind == events::PmuKind::hybrid_core && location.cpu < 0)
      require_hardware_member(planned);
    if (group.fds.empty()) return 0;
    keep(std::move(group), as_group, location);
    return as_group && attaches_ && target_.inherit ? check_readable(set_.groups.back()) : 0;
  }

  // The kernel takes each top-down event only once in a group, so a repeat reads the first's value.
  void count_for_both(const KernelGroup& group, const KernelGroup::Member& repeat,
                      std::size_t record) {
    const auto first = std::ranges::find_if(group.members, [&](const KernelGroup::Member& member) {
      return !member.hidden_slots &&
             plan_.encoding(member).attr.config == plan_.encoding(repeat).attr.config;
    });
    const std::vector<EventInstance>& opened = set_.instances[first->event];
    if (opened.empty() || opened.back().record != record) {
      set_.failures[repeat.event] = set_.failures[first->event];
      return;
    }
    set_.instances[repeat.event].emplace_back(opened.back()).encoding = repeat.encoding;
  }

  // Only a hardware member keeps a group to its type of core. Without one, the others would count
  // everywhere, on top of their copies in the other types' groups.
  void require_hardware_member(const KernelGroup& group) {
    for (const KernelGroup::Member& member : group.members) {
      const bool is_hardware = plan_.encoding(member).kind == events::PmuKind::hybrid_core;
      if (is_hardware && set_.failures[member.event].empty()) return;
    }
    for (const KernelGroup::Member& member : group.members) {
      std::string& failure = set_.failures[member.event];
      if (failure.empty()) failure = "on a hybrid CPU it needs its group's hardware events to open";
    }
  }

  // Nothing has been enabled, so a child that is merely exiting only costs another attempt.
  int check_readable(const OpenGroup& group) {
    std::vector<std::uint64_t> words(group.words);
    return machine_.kernel.read(group.leader(), words) == -ECHILD ? ECHILD : 0;
  }

  // A pinned group that lost its counter reads like a task that never ran. The enabled time of a
  // dummy event beside it tells the two apart.
  int open_reference_clock(const kernel::Location& location) {
    OpenGroup reference;
    const kernel::EventFd& fd =
        reference.fds.emplace_back(open_event(kernel::dummy_attr(), location, -1));
    if (!fd) return fd.error();
    keep(std::move(reference), false, location);
    return 0;
  }

  kernel::EventFd open_event(perf_event_attr attr, const kernel::Location& location, int group_fd) {
    if (target_.per_task) attr = with_timed_records(attr);
    attr.inherit_stat = target_.per_task && !target_.by_samples;
    if (target_.by_samples && has_hits_to_sample(attr)) {
      attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
      attr.freq = 0;
      attr.sample_period = 1;
    }
    attr.inherit = is_task(location) && target_.inherit;
    attr.enable_on_exec = is_task(location) && on_exec_ && group_fd < 0;
    kernel::EventFd fd(machine_.kernel, attr, location, group_fd);
    require_descriptor(fd.error());
    return fd;
  }

  void keep(OpenGroup group, bool as_group, const kernel::Location& location) {
    group.record = set_.reading_size();
    group.words = as_group ? 3 + group.fds.size() : 3;
    group.cpu = location.cpu;
    group.starts_on_exec = is_task(location) && on_exec_;
    set_.groups.push_back(std::move(group));
  }

  // Before any counter, because finding a cgroup takes a descriptor too.
  void open_cgroups() {
    std::map<std::string, std::string> paths;
    for (const KernelGroup& group : plan_.groups) {
      if (group.cgroup.empty() || paths.contains(group.cgroup)) continue;
      paths[group.cgroup] = kernel::cgroup_folder(machine_.roots, group.cgroup);
    }
    for (const auto& [cgroup, path] : paths) {
      Fd folder(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
      if (const int error = folder ? 0 : errno) {
        require_descriptor(error);
        throw system_error("cannot open the cgroup " + quote(cgroup), error);
      }
      cgroups_[cgroup] = std::move(folder);
    }
  }

  // With no descriptor left for reading /proc, a live task would look as if it were gone.
  void require_spare_descriptors() const {
    constexpr std::size_t kForReading = 6;
    const std::size_t watched = target_.skip_inaccessible ? 0 : target_.ids.size();
    require_descriptor(check_spare_descriptors(kForReading + 1 + watched));
  }

  void require_descriptor(int error) const {
    attach::require_descriptor(error, plan_, target_, locations_wanted_);
  }

  [[nodiscard]] Error cannot_count(const kernel::Location& location, int error) const {
    if (location.cpu >= 0)
      return system_error(fmt::format("cannot count CPU {}", location.cpu), error);
    if (!attaches_) return system_error("cannot open events on the task", error);
    return system_error(fmt::format("cannot attach to task {}",
                                    location.pid < 0 ? target_.ids.front() : location.pid),
                        error,
                        kernel::is_permission_error(error)
                            ? "it is another user's, or privileged: run as its user, or with "
                              "CAP_PERFMON"
                            : "");
  }

  const kernel::Machine& machine_;
  const Plan& plan_;
  const attach::Target& target_;
  const bool on_exec_;
  const bool attaches_;
  attach::FailureExplainer explainer_;
  std::map<std::string, Fd> cgroups_;
  std::size_t locations_wanted_ = plan_.locations;
  // An event that is not inherited stops the kernel from swapping a task's events with its child's,
  // which is what makes the next member fail with ENODEV.
  kernel::EventFd guard_;
  CounterSet set_;
};

}  // namespace

CounterSet open_counters(const kernel::Machine& machine, const Plan& plan,
                         const attach::Target& target, bool on_exec) {
  return CounterOpener(machine, plan, target, on_exec).open();
}

}  // namespace forge_stat::count
