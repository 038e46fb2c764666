#include "trace/import/lttng/lttng_names.hpp"

#include <utility>

#include "trace/scan.hpp"

namespace forge_stat::trace {

LttngVersions::Version LttngVersions::parse(std::string_view release) {
  Version version{};
  for (std::uint64_t& part : version) {
    if (!scan::take_number(release, part) || !scan::take(release, ".")) break;
  }
  return version;
}

std::string perf_event_name(std::string_view event) {
  static constexpr std::pair<std::string_view, std::string_view> kSystems[] = {
      {"sched_", "sched:"},
      {"drm_sched_", "gpu_scheduler:"},
      {"drm_run_job", "gpu_scheduler:"},
      {"amdgpu_", "amdgpu:"},
      {"dma_fence_", "dma_fence:"}};
  for (const auto& [prefix, system] : kSystems) {
    if (event.starts_with(prefix)) return std::string(system).append(event);
  }
  return std::string(event);
}

std::string perf_field_name(std::string_view event, std::string_view field) {
  std::string name(field);
  if (!event.starts_with("sched_")) return name;
  if (field == "parent_pid" || field == "child_pid") return name.replace(name.size() - 3, 1, "tg");
  if (field == "tid" || field.ends_with("_tid")) name[name.size() - 3] = 'p';
  return name;
}

std::uint64_t priority_offset(std::string_view event, std::string_view field,
                              const LttngVersions& versions) {
  if (!event.starts_with("sched_") || !field.ends_with("prio")) return 0;
  const bool is_kernels =
      event.starts_with("sched_wak") && versions.tracer < LttngVersions::Version{2, 7, 1};
  return is_kernels ? 0 : 100;
}

TaskStateBits lttng_task_states(const LttngVersions& versions) {
  using Version = LttngVersions::Version;
  const auto& [kernel, tracer] = versions;
  const bool tracer_reports =
      tracer >= Version{2, 10, 12} || (tracer >= Version{2, 9, 15} && tracer < Version{2, 10, 0});
  // A letter for each bit, from the lowest. The next bit means that the task was preempted.
  std::string_view letters = "SDTtZXxKW";
  if (kernel >= Version{3, 9, 0}) letters = "SDTtZXxKWP";
  if (kernel >= Version{4, 2, 0}) letters = "SDTtXZxKWPN";
  if (kernel >= Version{4, 8, 0}) letters = "SDTtXZxKWPNn";
  if (kernel >= Version{4, 14, 0} || kernel == Version{})
    letters = tracer_reports ? "SDTtXZPI" : "SDTtXZPxKWNn";
  TaskStateBits states{.preempted = 1};
  for (const char letter : letters) {
    states.letters.push_back({states.preempted, std::string(1, letter)});
    states.preempted <<= 1;
  }
  return states;
}

}  // namespace forge_stat::trace
