#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "trace/event_type.hpp"

// LTTng's names and numbers in perf's terms, which are those that the analysers know.
namespace forge_stat::trace {

struct LttngVersions {
  using Version = std::array<std::uint64_t, 3>;
  Version kernel{};
  Version tracer{};

  // From a release such as "6.1.0-59-arm64".
  static Version parse(std::string_view release);
};

// Adds the system to the events of the scheduler and the GPU. Others keep their names.
std::string perf_event_name(std::string_view event);

std::string perf_field_name(std::string_view event, std::string_view field);

// What to add to the field to get the kernel's priority. 0 if it is no priority.
std::uint64_t priority_offset(std::string_view event, std::string_view field,
                              const LttngVersions& versions);

// A trace has no legend for prev_state, so its bits follow from the versions.
TaskStateBits lttng_task_states(const LttngVersions& versions);

}  // namespace forge_stat::trace
