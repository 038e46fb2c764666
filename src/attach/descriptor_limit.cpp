#include "attach/descriptor_limit.hpp"

#include <sys/resource.h>

#include <set>

#include "base/error.hpp"
#include "base/format.hpp"

namespace forge_stat::attach {
namespace {

bool is_grouped(const ProbedEvents& probed, std::size_t event) {
  const auto beside = [&](std::size_t other) {
    return other < probed.events.size() &&
           probed.events[other].typed_group == probed.events[event].typed_group;
  };
  return beside(event - 1) || beside(event + 1);
}

std::size_t copies_of(const events::Encoding& encoding, const Target& target, std::size_t locations,
                      std::size_t core_types) {
  if (encoding.kind == events::PmuKind::uncore) return encoding.cpus.size();
  if (encoding.kind != events::PmuKind::hybrid_core)
    return target.counts_cpus() ? locations : locations * core_types;
  return target.counts_cpus() ? encoding.cpus.intersect(target.cpus).size() : locations;
}

// An upper bound, which also holds while the events are still being probed.
std::size_t descriptors_needed(const ProbedEvents& probed, const Target& target,
                               std::size_t locations) {
  std::size_t counters = 0;
  std::set<std::string_view> cgroups;
  std::set<std::string_view> pinned_cgroups;
  for (std::size_t index = 0; index < probed.events.size(); ++index) {
    const events::Event& event = probed.events[index].event;
    cgroups.insert(event.cgroup);
    for (const events::Encoding& encoding : event.encodings) {
      counters +=
          copies_of(encoding, target, locations, is_grouped(probed, index) ? probed.core_types : 1);
      if (encoding.attr.pinned || encoding.attr.exclusive) pinned_cgroups.insert(event.cgroup);
    }
  }
  // Besides: reference clocks, WarmEvents, two files for a cgroup and two watches for a task.
  return counters + pinned_cgroups.size() * locations + probed.events.size() +
         2 * (cgroups.size() + target.ids.size());
}

}  // namespace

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

void require_descriptor(int error, const ProbedEvents& probed, const Target& target,
                        std::size_t locations) {
  if (!kernel::is_out_of_descriptors(error)) return;
  throw too_few_descriptors(error, descriptors_needed(probed, target, locations));
}

}  // namespace forge_stat::attach
