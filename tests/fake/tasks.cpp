// What fork, exec and exit do to events.

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include "fake/fake_kernel.hpp"

namespace forge_stat::fake {
namespace {

// After this many execs by its clones, a task has swapped away the last of its own events.
constexpr int kExecsUntilEventsAreLost = 2;

}  // namespace

pid_t FakeKernel::living(pid_t pid) {
  if (pid == 0) return kSelf;
  if (!tasks_.contains(pid)) throw std::logic_error("no fake task " + std::to_string(pid));
  return pid;
}

std::vector<Event*> FakeKernel::events_on(pid_t pid) {
  std::vector<Event*> found;
  for (Event& event : events_) {
    if (event.task == pid && !event.detached) found.push_back(&event);
  }
  return found;
}

bool FakeKernel::has_clone(pid_t pid) const {
  return std::any_of(events_.begin(), events_.end(), [&](const Event& event) {
    return pid != -1 && event.original != nullptr && tasks_.at(event.task).clone_of == pid;
  });
}

void FakeKernel::spawn(pid_t pid) {
  if (!tasks_.try_emplace(pid).second) {
    throw std::logic_error("fake task " + std::to_string(pid) + " exists already");
  }
}

void FakeKernel::fork(pid_t parent, pid_t child) {
  parent = living(parent);
  spawn(child);
  tasks_[child].cgroup = tasks_[parent].cgroup;
  const std::vector<Event*> sources = events_on(parent);
  if (sources.empty()) tasks_[parent].execs_by_clones = 0;
  if (sources.empty() || tasks_[parent].execs_by_clones >= kExecsUntilEventsAreLost) return;

  bool inherited_all = true;
  std::map<const Event*, Event*> copy_of;
  for (Event* source : sources) {
    if (!source->attr.inherit) {
      inherited_all = inherited_all && has(Defect::dummy_does_not_help);
      continue;
    }
    Event& copy = events_.emplace_back();
    copy_of[source] = &copy;
    copy.attr = source->attr;
    copy.task = child;
    copy.cpu = source->cpu;
    copy.pmu = source->pmu;
    copy.enabled = source->enabled;
    copy.awaits_exec = source->awaits_exec;
    copy.turn = next_turn_++;
    copy.original = source->original != nullptr ? source->original : source;
    copy.original->copies.push_back(&copy);
    if (!source->leads()) {
      copy.leader = copy_of.at(source->leader);
      copy.leader->group.push_back(&copy);
    }
  }
  if (inherited_all) tasks_[child].clone_of = parent;
}

void FakeKernel::exec(pid_t pid, bool setuid) {
  pid = living(pid);
  for (Event* event : events_on(pid)) {
    event->stalled = false;
    if (!std::exchange(event->awaits_exec, false)) continue;
    event->enabled = true;
    if (has(Defect::member_exec_starts_group)) event->leader->enabled = true;
    const auto parent = tasks_.find(std::exchange(tasks_[pid].clone_of, -1));
    if (parent != tasks_.end()) ++parent->second.execs_by_clones;
  }
  if (!setuid || has(Defect::counts_through_setuid)) return;
  // The events have already started, so they show a little time and not none.
  const Work none;
  const std::uint64_t ns = machine_.setuid_exec_ns;
  run_slice(
      {.task = pid, .cpu = current_cpu_, .to = ns, .length = ns, .work = &none, .task_only = true});
  detach(pid);
}

void FakeKernel::exit(pid_t pid) {
  pid = living(pid);
  detach(pid);
  tasks_.erase(pid);
}

void FakeKernel::detach(pid_t pid) {
  for (Event* event : events_on(pid)) {
    if (event->original == nullptr) {
      if (event->failed && has(Defect::failed_group_shows_time)) event->own += {0, 1, 1};
      event->detached = true;
      event->failed = false;
      continue;
    }
    if (!has(Defect::loses_exited_children)) event->original->exited_children += event->own;
    remove(*event);
  }
}

void FakeKernel::take_offline_briefly(int cpu) {
  for (Event& event : events_) {
    if (event.task != -1 || event.cpu != cpu) continue;
    event.detached = true;
    event.leader = &event;
    event.group = {&event};
  }
}

void FakeKernel::move_to_cgroup(pid_t pid, const std::string& folder) {
  tasks_[living(pid)].cgroup = folder;
}

int FakeKernel::set_affinity(const CpuSet& cpus) {
  CpuSet allowed = cpus.intersect(online_);
  if (allowed.empty()) return -EINVAL;
  affinity_ = std::move(allowed);
  if (!affinity_.contains(current_cpu_)) current_cpu_ = affinity_.front();
  return 0;
}

}  // namespace forge_stat::fake
