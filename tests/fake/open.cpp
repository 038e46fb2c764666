// Which events open, and the errno of those that do not.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "fake/fake_kernel.hpp"

namespace forge_stat::fake {
namespace {

constexpr std::size_t kMaxReadBytes = 16384;

std::string path_of(int fd) {
  std::array<char, PATH_MAX> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(fd);
  return readlink(link.c_str(), path.data(), path.size() - 1) > 0 ? path.data() : "";
}

bool excludes_anything(const perf_event_attr& attr) {
  return attr.exclude_user || attr.exclude_kernel || attr.exclude_hv || attr.exclude_idle ||
         attr.exclude_host || attr.exclude_guest;
}

// A fraction comes once in a group that slots leads, and takes no filter.
int check_fraction(const Event& event, const Event* leader) {
  const bool plain =
      event.attr.config <= 0xffff && event.attr.config1 == 0 && event.attr.sample_period == 0;
  if (!plain || leader == nullptr || !leader->is_slots()) return EINVAL;
  const auto same = [&](const Event* other) { return other->attr.config == event.attr.config; };
  return std::any_of(leader->group.begin(), leader->group.end(), same) ? EINVAL : 0;
}

int check_core_event(const Event& event) {
  const perf_event_attr& attr = event.attr;
  const Pmu& pmu = *event.pmu;
  if (event.cpu >= 0 && !pmu.cpus.empty() && !pmu.cpus.contains(event.cpu)) return ENOENT;
  if (attr.type == PERF_TYPE_HW_CACHE && !pmu.cache_events) return ENOENT;
  if (attr.type == PERF_TYPE_HARDWARE) {
    if (event.plain_config() >= PERF_COUNT_HW_MAX) return EINVAL;
    if (std::count(pmu.missing.begin(), pmu.missing.end(), event.plain_config()) > 0) return ENOENT;
  }
  if (attr.precise_ip > pmu.max_precise_ip) return pmu.too_precise_error;
  if (!attr.exclude_guest && pmu.needs_exclude_guest) return EOPNOTSUPP;
  if (attr.exclude_idle && pmu.exclude_idle_error != 0) return pmu.exclude_idle_error;
  if (attr.type == PERF_TYPE_HARDWARE && attr.config != event.plain_config() &&
      !pmu.takes_extended_type)
    return ENOENT;
  return attr.exclude_guest && pmu.refuses_exclude_guest ? EINVAL : 0;
}

}  // namespace

int uncore_reader(const Pmu& pmu, int cpu) {
  int reader = pmu.cpus.front();
  for (const int candidate : pmu.cpus) {
    if (candidate <= cpu) reader = candidate;
  }
  return reader;
}

int FakeKernel::open(const perf_event_attr& attr, const kernel::Location& location,
                     int group_fd) noexcept {
  OpenCall call{attr, location, group_fd};
  const int scripted = on_open ? on_open(attr, location, group_fd) : 0;
  call.result = scripted != 0 ? -scripted : try_open(call);
  opens_.push_back(call);
  return call.result;
}

// The checks come in the kernel's order, which decides the errno when several would fail.
int FakeKernel::try_open(const OpenCall& call) {
  if (const int error = check_permission(call.attr, call.location)) return -error;
  if (descriptors_.size() >= machine_.descriptor_limit) return -EMFILE;

  Event* leader = nullptr;
  if (const auto found = descriptors_.find(call.group_fd); found != descriptors_.end()) {
    leader = found->second;
  } else if (call.group_fd != -1 && !has(Defect::ignores_foreign_group_fd)) {
    return -EBADF;
  }
  if (leader != nullptr && has(Defect::accepts_member_as_leader)) leader = leader->leader;

  std::list<Event> pending(1);
  Event& event = pending.front();
  event.attr = call.attr;
  event.location = call.location;
  event.enabled =
      !call.attr.disabled || (call.attr.enable_on_exec && has(Defect::starts_before_exec));
  event.awaits_exec = call.attr.enable_on_exec;
  if (const int error = place(event)) return -error;
  if (const int error = choose_pmu(event)) return -error;
  if (has(Defect::odd_errors) && (call.attr.precise_ip > 0 || call.attr.exclude_idle ||
                                  call.attr.config != event.plain_config()))
    return -EIO;
  if (const int error = check_pmu(event)) return -error;
  if (event.is_fraction() && !has(Defect::topdown_needs_no_leader)) {
    if (const int error = check_fraction(event, leader)) return -error;
  }
  if (event.task == -1) {
    if (!machine_.privileged && machine_.paranoid > 0) return -EACCES;
    if (!online_.contains(event.cpu)) return -ENODEV;
  }
  if (leader != nullptr) {
    if (const int error = check_member(event, *leader)) return -error;
    event.leader = leader;
    leader->group.push_back(&event);
  }

  event.fd = next_fd_++;
  event.turn = next_turn_++;
  descriptors_[event.fd] = &event;
  events_.splice(events_.end(), pending);
  if (event.enabled) {
    enable(event);
    settle(event);
  }
  return event.fd;
}

int FakeKernel::check_permission(const perf_event_attr& attr,
                                 const kernel::Location& location) const {
  if (machine_.seccomp_errno != 0) return machine_.seccomp_errno;
  if (!machine_.privileged && machine_.paranoid >= 3) return EACCES;
  if (attr.read_format >= PERF_FORMAT_MAX) return EINVAL;
  if (!machine_.privileged && machine_.paranoid >= 2 && !attr.exclude_kernel) return EACCES;
  return location.cgroup && (location.pid == -1 || location.cpu == -1) ? EINVAL : 0;
}

int FakeKernel::place(Event& event) const {
  const kernel::Location& location = event.location;
  event.cpu = location.cpu;
  if (location.cgroup) {
    event.cgroup = path_of(location.pid);
    if (event.cgroup.empty()) return EBADF;
  } else if (location.pid != -1) {
    event.task = location.pid == 0 ? kSelf : location.pid;
    if (!tasks_.contains(event.task)) return ESRCH;
  }
  if (location.cpu == -1) return event.task == -1 ? EINVAL : 0;
  return machine_.cpus.contains(location.cpu) ? 0 : EINVAL;
}

int FakeKernel::choose_pmu(Event& event) const {
  const perf_event_attr& attr = event.attr;
  if (attr.type == PERF_TYPE_SOFTWARE) {
    return attr.config < PERF_COUNT_SW_MAX || has(Defect::accepts_unknown_event) ? 0 : ENOENT;
  }
  if (attr.type == PERF_TYPE_TRACEPOINT) return 0;
  if (attr.type == PERF_TYPE_BREAKPOINT) return check_breakpoint(event);

  const bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
  const std::uint64_t type = generic ? attr.config >> kPmuTypeShift : attr.type;
  for (const Pmu& pmu : machine_.pmus) {
    const bool core = pmu.kind == Pmu::Kind::core;
    // An event that names no PMU goes to the first core PMU.
    if ((pmu.type == type && (core || !generic)) ||
        (core && (type == 0 || type == PERF_TYPE_RAW))) {
      event.pmu = &pmu;
      if (pmu.type == type || type == 0) break;
    }
  }
  if (event.pmu == nullptr) return ENOENT;
  if (event.pmu->kind == Pmu::Kind::uncore && event.cpu >= 0) {
    event.cpu = uncore_reader(*event.pmu, event.cpu);
  }
  return 0;
}

int FakeKernel::check_pmu(const Event& event) const {
  if (event.pmu == nullptr) return 0;
  if (event.pmu->kind == Pmu::Kind::core) return check_core_event(event);
  if (event.pmu->kind == Pmu::Kind::uncore && event.task != -1) return EINVAL;
  if (excludes_anything(event.attr) && !has(Defect::msr_accepts_exclude_bits)) return EINVAL;
  return event.attr.sample_period != 0 ? EINVAL : 0;
}

int FakeKernel::check_breakpoint(const Event& event) const {
  const auto used = std::count_if(events_.begin(), events_.end(), [&](const Event& other) {
    return other.attr.type == PERF_TYPE_BREAKPOINT &&
           (other.task == event.task || other.task == -1 || event.task == -1) &&
           (other.cpu == event.cpu || other.cpu == -1 || event.cpu == -1);
  });
  return used < machine_.breakpoint_slots || has(Defect::unlimited_breakpoints) ? 0 : ENOSPC;
}

int FakeKernel::check_member(const Event& event, const Event& leader) const {
  if (!leader.leads()) return EINVAL;
  const auto clock = [](const perf_event_attr& attr) {
    return attr.use_clockid ? attr.clockid : -1;
  };
  const bool alike = event.task == leader.task && event.cpu == leader.cpu &&
                     clock(event.attr) == clock(leader.attr) &&
                     (event.task == -1 || event.attr.inherit == leader.attr.inherit);
  if (!alike && has(Defect::mismatch_gives_enoent)) return ENOENT;
  if (event.attr.sample_period != 0 && has(Defect::refuses_sampling_member)) return EINVAL;
  if (!alike && !has(Defect::accepts_mismatched_member)) return EINVAL;
  if ((event.attr.pinned || event.attr.exclusive) && !has(Defect::accepts_pinned_member)) {
    return EINVAL;
  }
  if (!could_fit(event, leader) && !has(Defect::accepts_oversized_group)) return EINVAL;
  const std::size_t size = leader.group.size() + 1;
  if (std::max(leader.read_size(size), event.read_size(size)) > kMaxReadBytes &&
      !has(Defect::unlimited_group_size)) {
    return E2BIG;
  }
  return has_clone(event.task) ? ENODEV : 0;
}

bool FakeKernel::could_fit(const Event& event, const Event& leader) {
  if (!event.needs_counter()) return true;
  const Pmu& pmu = *event.pmu;
  if (const Pmu* other = leader.group_pmu(); other != nullptr && other != &pmu) return false;
  Counters counters{pmu.counters, pmu.cycle_counter};
  const auto fits = [&](const Event* each) {
    const bool unchecked = !pmu.validates_disabled && !each->enabled && !each->awaits_exec;
    return unchecked || counters.take(*each);
  };
  return std::all_of(leader.group.begin(), leader.group.end(), fits) && fits(&event);
}

}  // namespace forge_stat::fake
