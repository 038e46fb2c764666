#include "capture/sampler_set.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "attach/attach.hpp"
#include "attach/descriptor_limit.hpp"
#include "attach/failure_explainer.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "result/codes.hpp"
#include "result/count.hpp"

namespace forge_stat::capture {
namespace {

// In the order of the read format.
struct SamplerReading {
  std::uint64_t value = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;
  std::uint64_t id = 0;
  std::uint64_t lost = 0;
  bool failed = false;
};

SamplerReading read_sampler(kernel::Kernel& kernel, int fd) {
  std::array<std::uint64_t, 5> words{};
  const bool failed = kernel.read(fd, words) <= 0;
  return {words[0], words[1], words[2], words[3], words[4], failed};
}

SamplerTotals totals_of(const SamplerReading& counter, bool may_share) {
  SamplerTotals totals{.count = counter.value,
                       .lost = counter.lost,
                       .raw = counter.value,
                       .enabled_ns = counter.enabled,
                       .running_ns = counter.enabled,
                       .uncounted = counter.failed};
  const std::uint64_t skew = attach::tolerated_skew(counter.enabled);
  if (!may_share || counter.running + skew >= counter.enabled) return totals;
  totals.running_ns = counter.running;
  if (counter.running == 0) {
    totals.uncounted = true;
  } else {
    totals.multiplexed = true;
    totals.count = scale_count(counter.value, counter.enabled, counter.running);
  }
  return totals;
}

}  // namespace

SamplerSet::SamplerSet(const kernel::Machine& machine, const SamplingPlan& plan,
                       const attach::Target& target, std::span<const Ring> rings, bool on_exec)
    : machine_(machine), plan_(plan), target_(target), rings_(rings), on_exec_(on_exec) {
  for (const std::string& folder : plan.cgroup_folders) {
    if (!cgroups_.emplace_back(::open(folder.c_str(), O_RDONLY | O_CLOEXEC))) {
      throw system_error("cannot open the cgroup " + quote(folder), errno);
    }
  }
  const std::size_t missed =
      attach::attach_to(target, machine.roots, [&](const auto& tasks) { open_all(tasks); });
  if (missed > 0) diagnostics_.push_back(kThreadsMaybeNotSampled(missed));
  toggle(kernel::Control::enable, true);
}

void SamplerSet::open_all(std::span<const kernel::Location> tasks) {
  threads_.clear();
  for (const kernel::Location& task : tasks) {
    if (task.pid > 0) threads_.push_back(task.pid);
  }
  open_.clear();
  open_.resize(plan_.samplers.size());
  tasks_ = target_.counts_cpus() ? std::max<std::size_t>(1, cgroups_.size()) : tasks.size();
  for (std::size_t index = 0; index < open_.size(); ++index) {
    if (plan_.samplers[index].every_cpu || (target_.counts_cpus() && cgroups_.empty())) {
      open_on_cpus(index, -1, false);
    } else if (target_.counts_cpus()) {
      for (const Fd& cgroup : cgroups_) open_on_cpus(index, cgroup.get(), true);
    } else {
      for (const kernel::Location& task : tasks) open_on_cpus(index, task.pid, false);
    }
    if (!open_[index].failure.empty()) open_[index].descriptors.clear();
  }
}

void SamplerSet::open_on_cpus(std::size_t sampler, pid_t pid, bool cgroup) {
  const Sampler& planned = plan_.samplers[sampler];
  const bool on_task = pid >= 0 && !cgroup;
  for (const Ring& ring : rings_) {
    if (!on_task && !planned.every_cpu && !target_.cpus.contains(ring.cpu())) continue;
    for (const events::Encoding& encoding : planned.event.encodings) {
      if (encoding.kind == events::PmuKind::hybrid_core && !encoding.cpus.contains(ring.cpu()))
        continue;
      const int error = open_one(sampler, encoding.attr, {pid, ring.cpu(), cgroup}, ring);
      if (error == 0) continue;
      if (kernel::is_out_of_descriptors(error)) {
        // The counters hold descriptors too, so this is generous.
        throw attach::too_few_descriptors(error,
                                          (open_.size() * rings_.size() + 16) * (tasks_ + 1));
      }
      if (on_task &&
          (error == ESRCH || (kernel::is_permission_error(error) && target_.skip_inaccessible)))
        return;
      open_[sampler].failure = attach::FailureExplainer(machine_).explain(
          error, encoding, on_task ? attach::Access::user_mode : attach::Access::cpus);
      return;
    }
  }
}

int SamplerSet::open_one(std::size_t sampler, perf_event_attr attr,
                         const kernel::Location& location, const Ring& ring) {
  const Sampler& planned = plan_.samplers[sampler];
  const bool on_task = location.pid >= 0 && !location.cgroup;
  attr.inherit = on_task && target_.inherit;
  attr.enable_on_exec = on_task && on_exec_ && planned.purpose != Sampler::Purpose::sideband;
  kernel::Kernel& kernel = machine_.kernel;
  kernel::EventFd fd(kernel, attr, location);
  if (!fd) return fd.error();
  if (const int failed = kernel.set_output(fd.get(), ring.fd())) return -failed;
  const std::string& filter = planned.event.filter;
  if (const int failed = filter.empty() ? 0 : kernel.set_filter(fd.get(), filter.c_str())) {
    return -failed;
  }
  const std::uint64_t id = read_sampler(kernel, fd.get()).id;
  open_[sampler].descriptors.push_back(
      {std::move(fd), id, on_task ? location.pid : -1, attr.enable_on_exec != 0});
  return 0;
}

void SamplerSet::toggle(kernel::Control request, bool sideband) noexcept {
  for (std::size_t index = 0; index < open_.size(); ++index) {
    if ((plan_.samplers[index].purpose == Sampler::Purpose::sideband) != sideband) continue;
    for (Descriptor& descriptor : open_[index].descriptors) {
      if (std::exchange(descriptor.starts_on_exec, false) && request == kernel::Control::enable)
        continue;
      machine_.kernel.control(descriptor.fd.get(), request);
    }
  }
}

std::vector<std::uint64_t> SamplerSet::ids(std::size_t sampler) const {
  std::vector<std::uint64_t> ids;
  for (const Descriptor& descriptor : open_[sampler].descriptors) ids.push_back(descriptor.id);
  return ids;
}

SamplerTotals SamplerSet::totals(std::size_t sampler) const {
  const std::vector<events::Encoding>& encodings = plan_.samplers[sampler].event.encodings;
  const std::vector<Descriptor>& descriptors = open_[sampler].descriptors;
  if (descriptors.empty()) return {};
  // On some types of core only, the time that it did not run says nothing about sharing.
  const events::PmuKind kind = encodings.front().kind;
  const bool may_share = kind == events::PmuKind::core ||
                         (kind == events::PmuKind::hybrid_core &&
                          (target_.counts_cpus() || encodings.size() == plan_.core_types));
  SamplerTotals sum;
  SamplerReading counter;
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    const SamplerReading part = read_sampler(machine_.kernel, descriptors[i].fd.get());
    counter = {.value = counter.value + part.value,
               .enabled = std::max(counter.enabled, part.enabled),
               .running = counter.running + part.running,
               .lost = counter.lost + part.lost,
               .failed = counter.failed || part.failed};
    const pid_t task = descriptors[i].task;
    if (task >= 0 && i + 1 < descriptors.size() && descriptors[i + 1].task == task) continue;
    sum += totals_of(std::exchange(counter, {}), may_share);
  }
  return sum;
}

}  // namespace forge_stat::capture
