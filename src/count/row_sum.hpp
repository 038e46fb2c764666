#pragma once

#include <span>
#include <vector>

#include "count/meter.hpp"
#include "result/count.hpp"

namespace forge_stat::count {

inline constexpr const char* kPmuCountsNothing =
    "the PMU counted no cycles or instructions for a task that ran, as when a hypervisor offers a "
    "PMU without backing it";

// Which values of a Snapshot add up to one row's count. It is worked out once, so that count()
// allocates nothing.
struct RowSum {
  attach::Source source = attach::Source::none;
  Tool tool = Tool::duration_time;
  bool is_snapshot = false;  // The counter holds a current value, not a running total.

  bool on_whole_cpus = false;  // Each instance is enabled for the whole window.
  bool cannot_be_zero =
      false;                 // It counts cycles or instructions of a task that must have had some.
  bool always_runs = false;  // It needs no counter, whatever its times say.
  std::vector<EventInstance> instances;
  // On a hybrid CPU a thread has an instance for each type of core. Only one runs at a time, so
  // together they are scaled as one counter.
  bool one_per_core_type = false;
  bool one_per_cpu = false;      // The same under Target::per_task, with an instance for each CPU.
  bool some_cores_only = false;  // Some type of core has no instance.

  std::vector<std::size_t> usages;  // Offsets into Snapshot::usage.

  // Sums an event over `locations`, which are sorted indices, and over one encoding or all of them.
  static RowSum of(const Meter& meter, std::size_t event, std::span<const std::size_t> locations,
                   std::optional<std::size_t> encoding = {});

  [[nodiscard]] EventCount count(const Snapshot& before, const Snapshot& after) const noexcept;
};

}  // namespace forge_stat::count
