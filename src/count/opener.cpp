#include <fcntl.h>

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "count/counter_set.hpp"
#include "count/diagnosis.hpp"
#include "count/fallback.hpp"
#include "kernel/cgroup.hpp"
#include "result/codes.hpp"

namespace forge_stat::impl {
namespace {

constexpr int kAttempts = 8;
constexpr std::uint64_t kReattachBudgetNs = 50 * kMillisecond;

class Opener {
 public:
  Opener(const Machine& machine, const Plan& plan, const Target& target, bool on_exec)
      : machine_(machine),
        plan_(plan),
        target_(target),
        on_exec_(on_exec),
        attaches_(target.kind == Target::Kind::processes || target.kind == Target::Kind::threads),
        diagnosis_(machine) {}

  // A thread that starts meanwhile may or may not have inherited our events, and nothing tells
  // which. Opening on it might count it twice, so we start over until no such thread is left.
  CounterSet open() {
    if (target_.kind != Target::Kind::processes) {
      open_everywhere(spots_of(target_));
      return std::move(set_);
    }
    require_spare_descriptors();
    const Procfs procfs(machine_.roots.procfs);
    const std::uint64_t deadline = monotonic_ns() + kReattachBudgetNs;
    std::vector<Spot> listed = threads_of(target_, procfs);
    for (int attempt = 1;; ++attempt) {
      open_everywhere(listed);
      const std::vector<Spot> before = std::exchange(listed, threads_of(target_, procfs));
      const std::size_t unsure = newcomers(before, listed);
      if (unsure == 0 || !target_.inherit) break;
      if (attempt < kAttempts && monotonic_ns() < deadline) continue;
      set_.diagnostics.push_back(kThreadsMaybeNotCounted(unsure));
      break;
    }
    return std::move(set_);
  }

 private:
  void open_everywhere(const std::vector<Spot>& spots) {
    set_ = {.kernel = &machine_.kernel};
    set_.parts.resize(plan_.events.size());
    set_.failures.resize(plan_.events.size());
    spots_wanted_ = spots.size();
    open_cgroups();
    std::size_t off_limits = 0;
    for (const Spot& spot : spots) {
      const int error = open_spot_whole(spot);
      if (error == 0 || (error == ESRCH && attaches_)) continue;
      if (!target_.skip_inaccessible) throw cannot_count(spot, error);
      ++off_limits;
    }
    if (set_.spots.empty()) throw cannot_count(spots.empty() ? Spot{} : spots.front(), ESRCH);
    if (off_limits > 0) {
      set_.diagnostics.push_back(kThreadsInaccessible(off_limits));
    }
    if (!target_.counts_cpus()) open_uncore_beside_tasks();
    require_spare_descriptors();
  }

  // A fork between two of our opens leaves the child with part of a group: then begin again.
  int open_spot_whole(const Spot& spot) {
    int error = 0;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const std::size_t groups_before = set_.groups.size();
      error = open_spot(spot);
      if (error == 0) {
        set_.spots.push_back(spot);
        break;
      }
      while (set_.groups.size() > groups_before) set_.groups.pop_back();
      for (std::vector<Part>& parts : set_.parts) {
        while (!parts.empty() && parts.back().spot == set_.spots.size()) parts.pop_back();
      }
      if (!attaches_ || (error != ECHILD && error != ENODEV)) break;
      guard_ = EventFd(machine_.kernel, dummy_attr(), {spot.tid});
    }
    guard_.reset();
    return error;
  }

  int open_spot(const Spot& spot) {
    std::map<std::string, std::size_t> witnesses;
    for (std::size_t index = 0; index < plan_.groups.size(); ++index) {
      const KernelGroup& group = plan_.groups[index];
      const bool belongs = spot.cpu < 0 ? group.kind != PmuKind::uncore
                                        : group.cpus.empty() || group.cpus.contains(spot.cpu);
      if (!belongs) continue;
      const Site site = site_of(spot, group.cgroup);
      std::size_t witness = Part::kNoWitness;
      if (group.pinned || group.exclusive) {
        const auto [known, added] = witnesses.try_emplace(group.cgroup, set_.reading_size());
        if (const int error = added ? open_witness(site) : 0) return error;
        witness = known->second;
      }
      if (const int error = open_group(index, site, {set_.spots.size(), 0, index, 0, 0, witness})) {
        return error;
      }
    }
    return 0;
  }

  // Their counts go to the first spot: they are shown only in the sum over all.
  void open_uncore_beside_tasks() {
    for (std::size_t index = 0; index < plan_.groups.size(); ++index) {
      if (plan_.groups[index].kind != PmuKind::uncore) continue;
      for (const int cpu : plan_.groups[index].cpus) {
        if (const int error = open_group(index, {-1, cpu}, {.group = index})) {
          throw cannot_count({.cpu = cpu}, error);
        }
      }
    }
  }

  // Returns an errno only if the fault lies with the site. An event's own is kept as its failure.
  int open_group(std::size_t index, const Site& site, Part part) {
    const KernelGroup& planned = plan_.groups[index];
    const bool as_group = planned.members.size() > 1;
    OpenGroup group;
    part.record = set_.reading_size();
    for (const KernelGroup::Member& member : planned.members) {
      const bool leads = group.fds.empty();
      EventFd fd =
          open_event(plan_.attr(planned, member, leads), site, leads ? -1 : group.leader());
      // A task that has swapped its events with a new thread's no longer owns the leader. Begin
      // again under the guard: only then is this error the event's own.
      if (fd.error() == EINVAL && attaches_ && !leads && !guard_) return ENODEV;
      // ENODEV: the CPU has gone offline, or the task has forked since the leader was opened.
      const bool site_failed = fd.error() == ESRCH || is_refusal(fd.error()) ||
                               (fd.error() == ENODEV && (site.cpu >= 0 || (attaches_ && !leads)));
      if (site_failed) return fd.error();
      const std::string& filter = plan_.events[member.event].event.filter;
      int error = fd.error();
      if (fd && !filter.empty()) error = -machine_.kernel.set_filter(fd.get(), filter.c_str());
      if (error != 0) {
        set_.failures[member.event] =
            diagnosis_.explain(error, plan_.encoding(member), Diagnosis::Access::user_mode);
        continue;
      }
      part.encoding = member.encoding;
      part.value =
          part.record + (as_group ? record::kGroupValues + group.fds.size() : record::kLoneValue);
      set_.parts[member.event].push_back(part);
      group.fds.push_back(std::move(fd));
    }
    if (planned.kind == PmuKind::hybrid_core && site.cpu < 0) fail_if_unanchored(planned);
    if (group.fds.empty()) return 0;
    keep(std::move(group), as_group, site);
    return as_group && attaches_ && target_.inherit ? check_whole(set_.groups.back()) : 0;
  }

  // Only a hardware member keeps a group to its type of core. Without one, the others would count
  // everywhere, on top of their copies in the other types' groups.
  void fail_if_unanchored(const KernelGroup& group) {
    for (const KernelGroup::Member& member : group.members) {
      const bool anchors = plan_.encoding(member).kind == PmuKind::hybrid_core;
      if (anchors && set_.failures[member.event].empty()) return;
    }
    for (const KernelGroup::Member& member : group.members) {
      std::string& failure = set_.failures[member.event];
      if (failure.empty()) failure = "on a hybrid CPU it needs its group's hardware events to open";
    }
  }

  // Nothing has been enabled, so a child that is merely exiting only costs another attempt.
  int check_whole(const OpenGroup& group) {
    std::vector<std::uint64_t> words(group.words);
    return machine_.kernel.read(group.leader(), words) == -ECHILD ? ECHILD : 0;
  }

  // A pinned group that lost its place looks like a task that never ran. This tells them apart.
  int open_witness(const Site& site) {
    perf_event_attr attr = dummy_attr();
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    OpenGroup witness;
    const EventFd& fd = witness.fds.emplace_back(open_event(attr, site, -1));
    if (!fd) return fd.error();
    keep(std::move(witness), false, site);
    return 0;
  }

  EventFd open_event(perf_event_attr attr, const Site& site, int group_fd) {
    attr.inherit = site.cpu < 0 && target_.inherit;
    attr.enable_on_exec = site.cpu < 0 && on_exec_ && group_fd < 0;
    EventFd fd(machine_.kernel, attr, site, group_fd);
    require_descriptor(fd.error());
    return fd;
  }

  void keep(OpenGroup group, bool as_group, const Site& site) {
    group.record = set_.reading_size();
    group.words = as_group ? 3 + group.fds.size() : 3;
    group.starts_on_exec = site.cpu < 0 && on_exec_;
    set_.groups.push_back(std::move(group));
  }

  // Before any counter, because finding a cgroup takes a descriptor too.
  void open_cgroups() {
    std::map<std::string, std::string> paths;
    for (const KernelGroup& group : plan_.groups) {
      if (group.cgroup.empty() || paths.contains(group.cgroup)) continue;
      paths[group.cgroup] = cgroup_folder(machine_.roots, group.cgroup);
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

  [[nodiscard]] Site site_of(const Spot& spot, const std::string& cgroup) const {
    if (cgroup.empty()) return {spot.tid, spot.cpu};
    return {cgroups_.at(cgroup).get(), spot.cpu, true};
  }

  // With no descriptor left for reading /proc, a live task would look as if it were gone.
  void require_spare_descriptors() const {
    constexpr std::size_t kForReading = 6;
    constexpr std::size_t kMostWatched = 16;
    require_descriptor(
        check_spare_descriptors(kForReading + 2 * std::min(target_.ids.size(), kMostWatched)));
  }

  void require_descriptor(int error) const {
    if (error != EMFILE && error != ENFILE) return;
    throw too_few_descriptors(error, descriptors_needed(plan_, target_, spots_wanted_));
  }

  [[nodiscard]] Error cannot_count(const Spot& spot, int error) const {
    if (spot.cpu >= 0) return system_error(fmt::format("cannot count CPU {}", spot.cpu), error);
    if (!attaches_) return system_error("cannot open events on the task", error);
    return system_error(
        fmt::format("cannot attach to task {}", spot.tid < 0 ? target_.ids.front() : spot.tid),
        error,
        is_refusal(error) ? "it is another user's, or privileged: run as its user, or with "
                            "CAP_PERFMON"
                          : "");
  }

  const Machine& machine_;
  const Plan& plan_;
  const Target& target_;
  const bool on_exec_;
  const bool attaches_;
  Diagnosis diagnosis_;
  std::map<std::string, Fd> cgroups_;
  std::size_t spots_wanted_ = plan_.spots;
  // An event that is not inherited stops the kernel from swapping a task's events with its child's,
  // which is what makes the next member fail with ENODEV.
  EventFd guard_;
  CounterSet set_;
};

}  // namespace

CounterSet open_counters(const Machine& machine, const Plan& plan, const Target& target,
                         bool on_exec) {
  return Opener(machine, plan, target, on_exec).open();
}

}  // namespace forge_stat::impl
