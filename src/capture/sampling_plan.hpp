#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "attach/probe.hpp"

namespace forge_stat::capture {

struct SamplingRequest {
  std::vector<events::Event> events;  // Sampled on the target. None may be a tool event.
  // The same, with their call stacks. See NeededEvents for `stack_bytes`.
  std::vector<events::Event> profiled;
  std::uint32_t stack_bytes = 0;
  bool recorded = false;  // Then any samples with addresses need the maps too.
  // The analysers' events. They are sampled on every online CPU whatever the target, and a failure
  // to open them gives no warning.
  std::vector<events::Event> auxiliary;
  // If this auxiliary tracepoint does not open, take PERF_RECORD_SWITCH on the target instead.
  std::string switch_tracepoint;
  std::vector<std::string> cgroups;  // Narrow a target of CPUs to the tasks of these.
  std::size_t core_types = 1;
};

// An event that writes records. It is never part of a group: a throttled member stops the rest.
struct Sampler {
  enum class Purpose : std::uint8_t {
    named,      // The user asked for it.
    auxiliary,  // An analyser needs it.
    switches,   // PERF_RECORD_SWITCH.
    sideband,   // Names, forks and exits, which are recorded even while sampling is paused.
  };

  Purpose purpose = Purpose::named;
  events::Event event;      // Its attrs lack only inherit and enable_on_exec.
  bool every_cpu = false;   // Rather than the target.
  std::string unsupported;  // Why it has no encodings.
  std::string format;       // A tracepoint's, from tracefs, if that can be read.
  bool profiled = false;
};

struct SamplingPlan {
  std::vector<attach::WarmEvents> warm;
  std::vector<Sampler> samplers;     // In the order of Purpose, and then as typed.
  std::vector<Sampler> absent;       // The auxiliary events that did not open.
  std::vector<std::string> cgroups;  // As requested.
  std::vector<std::string> cgroup_folders;
  CpuSet online;
  std::size_t core_types = 1;
  bool counts_losses = true;  // The kernel has PERF_FORMAT_LOST.
  bool has_maps = false;      // The sideband tells what code is mapped.
  bool copies_stacks = false;
  std::string tracefs;
  Diagnostics diagnostics;

  [[nodiscard]] bool has(Sampler::Purpose purpose) const;

  // Why no auxiliary event whose name starts with `prefix` is sampled: nothing if one is, and an
  // empty string if none was requested.
  [[nodiscard]] std::optional<std::string> why_absent(std::string_view prefix) const;
};

// Sets the clock and the record fields that all samplers must share in order to write to one ring.
perf_event_attr with_record_layout(perf_event_attr attr, bool counts_losses);

// Tries each event on the kernel. Throws Error for a tool event or a bad filter.
SamplingPlan plan_sampling(const kernel::Machine& machine, SamplingRequest request,
                           const attach::Target& target);

std::string explain_sampling(const SamplingPlan& plan);

}  // namespace forge_stat::capture
