#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "count/counter_set.hpp"
#include "count/tool_clock.hpp"
#include "count/user_space_reader.hpp"

namespace forge_stat::count {

// Every running total at one moment. A count is the difference between two snapshots.
struct Snapshot {
  std::vector<std::uint64_t> reading;         // Of the kernel's counters: see counter_set.hpp.
  std::vector<Reading<kernel::Usage>> usage;  // For each tool clock, one for each thread or CPU.
  std::uint64_t window_ns = 0;                // The total time between start() and stop().
  // For CPUs, how long every counter has surely been on: before they were read, and after.
  std::uint64_t all_on_before_ns = 0;
  std::uint64_t all_on_after_ns = 0;
  std::uint64_t windows = 0;  // How often start() was called.
};

// Whether it needs context switches or memory from its tool clock.
bool needs_more_than_times(const attach::PlannedEvent& planned);

// Kernel counters and tool clocks that start and stop together.
class Meter {
 public:
  // `command` is the workload, if that is the target. With `on_exec`, counting begins at its exec:
  // call start() just before releasing it.
  Meter(const kernel::Machine& machine, const Plan& plan, const attach::Target& target,
        const kernel::Workload* command = nullptr, bool on_exec = false);

  // Kernel counters start last and stop first, so that they count none of the tool clocks' work.
  void start() noexcept;
  void stop() noexcept;
  [[nodiscard]] bool running() const { return running_; }

  // All zeros, as everything is before the first start().
  [[nodiscard]] Snapshot blank_snapshot() const;
  void read(Snapshot& into) noexcept;

  // /proc forgets a task's times when it exits, so some targets need poll() now and then.
  [[nodiscard]] bool needs_polling() const;
  void poll() noexcept;

  [[nodiscard]] bool reads_in_user_space() const { return user_space_reader_ != nullptr; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const attach::Target& target() const { return target_; }
  [[nodiscard]] const CounterSet& counters() const { return counters_; }

  // Where the totals of a tool event's locations begin in Snapshot::usage.
  [[nodiscard]] std::size_t usage_offset(std::size_t event) const {
    return clock_of_event_[event] * counters_.locations.size();
  }

 private:
  void add_clocks(const kernel::Machine& machine);
  std::uint64_t opened_at() noexcept;
  [[nodiscard]] std::uint64_t all_on_ns() const noexcept;

  const Plan& plan_;
  const attach::Target& target_;
  const kernel::Workload* command_;
  CounterSet counters_;
  std::unique_ptr<UserSpaceReader> user_space_reader_;
  std::vector<ToolClock> clocks_;  // For a command, the first covers it and its descendants.
  std::vector<std::size_t> clock_of_event_;

  bool running_ = false;
  bool awaits_exec_;
  std::uint64_t windows_ = 0;
  std::uint64_t opened_at_ = 0;
  std::uint64_t accumulated_ns_ = 0;
  std::optional<std::uint64_t> all_on_since_;
  std::uint64_t all_on_earlier_ns_ = 0;
};

}  // namespace forge_stat::count
