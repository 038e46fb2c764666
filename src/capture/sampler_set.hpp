#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "capture/ring.hpp"

namespace forge_stat::capture {

// What the descriptors of one sampler have counted.
struct SamplerTotals {
  std::uint64_t count = 0;  // Scaled, if it had to share a counter.
  std::uint64_t lost = 0;
  std::uint64_t raw = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;  // Less than enabled_ns only if it had to share a counter.
  bool multiplexed = false;
  bool uncounted = false;  // Somewhere it never got a counter, or could not be read.
  bool cut_short = false;

  SamplerTotals& operator+=(const SamplerTotals& other) {
    count += other.count;
    lost += other.lost;
    raw += other.raw;
    enabled_ns += other.enabled_ns;
    running_ns += other.running_ns;
    multiplexed = multiplexed || other.multiplexed;
    uncounted = uncounted || other.uncounted;
    cut_short = cut_short || other.cut_short;
    return *this;
  }
};

// The descriptors of a plan's samplers for one run: one for each CPU, and for each thread too if
// the target is tasks. Samplers are known by their position in the plan.
class SamplerSet {
 public:
  // With `on_exec`, the kernel starts those of tasks when they exec. Throws Error when the target
  // cannot be sampled at all.
  SamplerSet(const kernel::Machine& machine, const SamplingPlan& plan, const attach::Target& target,
             std::span<const Ring> rings, bool on_exec);

  // These skip the sideband sampler, which stays on throughout.
  void enable() noexcept { toggle(kernel::Control::enable, false); }
  void disable() noexcept { toggle(kernel::Control::disable, false); }

  // The target's own listing, at the time that the samplers were opened. Empty for CPUs.
  [[nodiscard]] const std::vector<pid_t>& threads() const { return threads_; }
  [[nodiscard]] std::vector<std::uint64_t> ids(std::size_t sampler) const;
  [[nodiscard]] SamplerTotals totals(std::size_t sampler) const;

  // Why it failed to open on some thread or CPU. It is then closed on all of them.
  [[nodiscard]] const std::string& failure(std::size_t sampler) const {
    return open_[sampler].failure;
  }
  [[nodiscard]] const Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  struct Descriptor {
    kernel::EventFd fd;
    std::uint64_t id = 0;
    pid_t task = -1;  // Those of one task are adjacent, and divide its time between them.
    bool starts_on_exec = false;
  };
  struct OpenSampler {
    std::vector<Descriptor> descriptors;
    std::string failure;
  };

  void open_all(std::span<const kernel::Location> tasks);
  void open_on_cpus(std::size_t sampler, pid_t pid, bool cgroup);
  int open_one(std::size_t sampler, perf_event_attr attr, const kernel::Location& location,
               const Ring& ring);
  void toggle(kernel::Control request, bool sideband) noexcept;

  const kernel::Machine& machine_;
  const SamplingPlan& plan_;
  const attach::Target& target_;
  std::span<const Ring> rings_;
  bool on_exec_;
  std::size_t tasks_ = 1;
  std::vector<pid_t> threads_;
  std::vector<Fd> cgroups_;
  std::vector<OpenSampler> open_;
  Diagnostics diagnostics_;
};

}  // namespace forge_stat::capture
