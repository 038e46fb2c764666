#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "count/counter_set.hpp"
#include "count/free_running.hpp"
#include "count/tool_clock.hpp"

namespace forge_stat::impl {

// Every running total at one moment. A count is the difference between two snapshots.
struct Snapshot {
  std::vector<std::uint64_t> reading;
  std::vector<Usage> usage;     // For each tool clock, one for each spot.
  std::uint64_t window_ns = 0;  // How long the window has been open.
};

// Kernel counters and tool clocks that start and stop together.
class Meter {
 public:
  // `command` is the workload when that is the target. With `on_exec`, the first window opens at
  // its exec: call start() just before releasing it.
  Meter(const Machine& machine, const Plan& plan, const Target& target,
        const Workload* command = nullptr, bool on_exec = false);

  // The kernel counters are innermost, so that they see none of the tool clocks' work.
  void start() noexcept;
  void stop() noexcept;
  [[nodiscard]] bool running() const { return running_; }

  // All zeros, as everything is before the first start().
  [[nodiscard]] Snapshot blank_snapshot() const;
  void read(Snapshot& into) noexcept;

  // Times that /proc loses when a task exits are kept by reading them now and then.
  [[nodiscard]] bool needs_polling() const;
  void poll() noexcept;

  [[nodiscard]] bool reads_in_user_space() const { return free_running_ != nullptr; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const CounterSet& counters() const { return counters_; }

  // Where the totals of a tool event's spots begin in Snapshot::usage.
  [[nodiscard]] std::size_t usage_offset(std::size_t event) const {
    return clock_of_event_[event] * counters_.spots.size();
  }

 private:
  void add_clocks(const Machine& machine);
  std::uint64_t opened_at() noexcept;

  const Plan& plan_;
  const Target& target_;
  const Workload* command_;
  CounterSet counters_;
  std::unique_ptr<FreeRunning> free_running_;
  std::vector<ToolClock> clocks_;  // For a command, the first has its whole tree.
  std::vector<std::size_t> clock_of_event_;

  bool running_ = false;
  bool awaits_exec_;
  std::uint64_t opened_at_ = 0;
  std::uint64_t banked_ns_ = 0;
};

}  // namespace forge_stat::impl
