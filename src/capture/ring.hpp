#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "capture/sampling_plan.hpp"

namespace forge_stat::capture {

// The buffer that all the samplers of one CPU write to. It belongs to a disabled event on our own
// thread, so it outlives every task that is sampled, and polling it never reports a hang-up.
class Ring {
 public:
  Ring(kernel::Kernel& kernel, int cpu, std::size_t pages);

  // The errno if it could not be made.
  [[nodiscard]] int error() const { return owner_ ? mapping_.error() : owner_.error(); }
  [[nodiscard]] int cpu() const { return cpu_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // Readable when the ring is a quarter full.
  [[nodiscard]] int fd() const { return owner_.get(); }

  // Moves the ring's records to `buffer`, so that the kernel has room again while they are read.
  std::string_view take(std::string& buffer);

 private:
  int cpu_;
  std::size_t bytes_;
  kernel::EventFd owner_;
  kernel::EventMapping mapping_;
};

// A ring for each CPU that the plan uses. `pages` is a power of two, or 0 for the default, which
// shrinks to what may be locked, with a diagnostic. Throws Error.
std::vector<Ring> map_rings(kernel::Kernel& kernel, const SamplingPlan& plan,
                            const attach::Target& target, std::size_t pages,
                            Diagnostics& diagnostics);

std::size_t page_bytes();

}  // namespace forge_stat::capture
