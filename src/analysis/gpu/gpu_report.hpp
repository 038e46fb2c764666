#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/distribution.hpp"
#include "analysis/focus.hpp"
#include "result/section.hpp"

namespace forge_stat::analysis {

struct GpuClientName {
  std::optional<std::int32_t> pid;  // Nothing for a process outside the recorder's pid namespace.
  std::string comm;
};

struct GpuReport {
  // The times are of the jobs that were seen whole, from queue to done.
  struct Load {
    Latencies execution;
    Latencies queued;  // In software, until handed to the hardware. It includes blocked_ns.
    Latencies behind;  // On the hardware, behind other jobs.
    std::uint64_t blocked_ns = 0;
    double depth_mean = 0;  // Jobs queued and not yet done.
    std::uint64_t depth_max = 0;
    std::uint64_t jobs_left_out = 0;
    // It had jobs that are left out, or may have had, so its use and mean depth are lower bounds.
    bool partial = false;
  };

  struct Ring {
    std::string device;  // Empty before Linux 6.17, whose events do not name it.
    std::string name;
    Load load;
  };

  struct Blocker {
    std::optional<GpuClientName> client;  // Nothing if the fence is not a job's that was seen.
    std::string ring;
    std::uint64_t waits = 0;
    std::uint64_t ns = 0;
  };

  struct Client {
    GpuClientName name;
    Load load;
    std::vector<Blocker> blockers;  // The longest first.
    bool covered = true;            // A task that the report covers queued one of its jobs.
  };

  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t window_ns = 0;  // Less than end - start if sampling was off for some of that.
  Coverage coverage;
  std::vector<Ring> rings;  // These two the busiest first.
  std::vector<Client> clients;
  bool shows_blocking = true;  // Otherwise the dependencies and the blocked times are unknown.
  std::uint64_t dependencies = 0;
  std::uint64_t cut_at_start = 0;
  std::uint64_t cut_at_end = 0;
  std::uint64_t incomplete = 0;  // Jobs with an event missing, or under way when records were lost.
};

SectionPtr gpu_section(GpuReport report);

}  // namespace forge_stat::analysis
