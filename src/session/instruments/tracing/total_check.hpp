#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "attach/probe.hpp"
#include "capture/sampler_set.hpp"
#include "result/table.hpp"

namespace forge_stat::session {

// An event that is both counted and sampled has two counters. This compares their totals.
class TotalCheck {
 public:
  TotalCheck(std::span<const attach::PlannedEvent> counted, const capture::SamplingPlan& sampled);

  // `same_window` is true if the kernel started and stopped both at once, at an exec and an exit.
  void add_run(const Table& counts, std::span<const capture::SamplerTotals> samplers,
               bool same_window);

  // One for each event whose totals differ, over the runs in which it had both.
  [[nodiscard]] Diagnostics diagnostics() const;

 private:
  struct Twins {
    std::string name;
    std::size_t event = 0;    // In the plan of the counters.
    std::size_t sampler = 0;  // In that of the samplers.
    bool should_agree = true;
    std::uint64_t counted = 0;
    std::uint64_t sampled = 0;
  };

  std::vector<Twins> twins_;
};

}  // namespace forge_stat::session
