#include "count/group_probe.hpp"

#include <algorithm>

namespace forge_stat::count {
namespace {

// A probe cannot be exclusive: other programs' events would then decide it.
bool takes_turns_for_being_exclusive(std::span<const KernelGroup> all, const KernelGroup& group) {
  return group.exclusive && group.uses_counters() &&
         std::ranges::any_of(all, [&](const KernelGroup& other) {
           return &other != &group && other.kind == group.kind &&
                  (group.kind == events::PmuKind::core || other.pmu == group.pmu);
         });
}

}  // namespace

GroupProbe::GroupProbe(kernel::Kernel& kernel, const Plan& plan, const KernelGroup& group)
    : kernel_(&kernel) {
  const kernel::Location location = group.kind == events::PmuKind::uncore
                                        ? kernel::Location{-1, group.cpus.front()}
                                        : kernel::Location{};
  if (group.kind == events::PmuKind::hybrid_core) cores_ = group.cpus;
  for (const KernelGroup::Member& member : group.members) {
    if (member.repeats) {
      ++accepted_;
      continue;
    }
    perf_event_attr attr = plan.attr(group, member, fds_.empty());
    attr.pinned = fds_.empty();
    attr.exclusive = 0;
    kernel::EventFd fd(kernel, attr, location, fds_.empty() ? -1 : fds_.front().get());
    error_ = fd.error();
    if (!fd) break;
    fds_.push_back(std::move(fd));
    ++accepted_;
  }
}

std::optional<bool> GroupProbe::runs() {
  if (fds_.empty()) return std::nullopt;
  CpuSet home;
  if (!cores_.empty()) {
    home = kernel_->affinity();
    if (kernel_->set_affinity(cores_) != 0) return std::nullopt;
  }
  std::vector<std::uint64_t> words(3 + fds_.size());
  const int leader = fds_.front().get();
  const ssize_t got =
      kernel_->control(leader, kernel::Control::enable) == 0 ? kernel_->read(leader, words) : -1;
  if (!home.empty()) kernel_->set_affinity(home);
  if (got < 0) return std::nullopt;
  // A pinned group that does not fit reads as the end of a file.
  return got > 0 && (words[2] > 0 || words[1] == 0);
}

bool run_together(kernel::Kernel& kernel, const Plan& plan, std::span<const KernelGroup> groups) {
  std::vector<GroupProbe> together;
  for (const KernelGroup& group : groups) {
    if (takes_turns_for_being_exclusive(groups, group)) return false;
    GroupProbe& group_probe = together.emplace_back(kernel, plan, group);
    if (group_probe.error() != 0 || group_probe.runs() == false) return false;
  }
  return true;
}

bool will_multiplex(kernel::Kernel& kernel, const Plan& plan) {
  std::vector<GroupProbe> together;
  for (const KernelGroup& group : plan.groups) {
    // Groups of different cgroups never compete, so nothing is foreseen for them.
    if (!group.uses_counters() || !group.cgroup.empty()) continue;
    if (takes_turns_for_being_exclusive(plan.groups, group)) return true;
    if (together.emplace_back(kernel, plan, group).runs() == false) return true;
  }
  return false;
}

}  // namespace forge_stat::count
