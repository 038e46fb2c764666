#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "capture/sampling_plan.hpp"

namespace forge_stat::capture {

// An event as a perf.data file describes it.
struct RecordedEvent {
  const Sampler* sampler = nullptr;
  std::vector<std::uint64_t> ids;
};

// perf refuses an attr that is longer than its own, so the file has the one of Linux 5.13 to 6.2.
inline constexpr std::uint32_t kRecordedAttrBytes = 128;
std::string recorded_attr(const RecordedEvent& event);

// The content of each section, by its PerfFeature.
using PerfFeatures = std::map<unsigned, std::string>;

PerfFeatures describe_recording(const Roots& roots, const SamplingPlan& plan,
                                std::span<const RecordedEvent> events);

}  // namespace forge_stat::capture
