#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/cpu_set.hpp"
#include "collect/period.hpp"

namespace forge_stat::collect {

// Books what is read from the maps, to the total and to the current interval. Sums come once, and
// tasks and CPUs as running totals.
class Ledger {
 public:
  Ledger(const CpuSet& online, bool with_intervals);

  // Call it before taking what was read at that time.
  void set_clock(const bpf_globals& globals);
  void take_sum(const bpf_sum_key& key, const bpf_sum& sum);
  void take_ended(const bpf_task& task);
  // Once the last sums of the tasks that have ended are taken.
  void close_ended();

  // A reading of everything is take_cpus(), and then take_live() for each task.
  void take_cpus(std::span<const bpf_cpu> cpus, const bpf_globals& globals);
  void take_live(const bpf_task& task);

  [[nodiscard]] const Period& total() const { return periods_.front(); }
  // Ends the current interval at the last reading.
  Period next_interval();

 private:
  // What has been booked of a task, with the state that it is still in.
  struct Booked {
    std::array<std::uint64_t, STATES> ns{};
    std::uint64_t switches_in = 0;
    std::pair<std::uint32_t, bpf_state> sleep;
    std::uint64_t sleep_ns = 0;
    std::size_t queue = 0;
    std::uint64_t queued_ns = 0;
    bool counted_exit = false;
    std::uint64_t listed_at = 0;  // When its call was last taken as one in progress.
  };

  const SharedName& name_of(std::uint32_t serial);
  TaskSums& sums_of(Period& period, std::uint32_t serial);
  [[nodiscard]] Booked as_of_now(const bpf_task& task) const;
  void take_task(const bpf_task& task);
  void take_call_in_progress(const bpf_task& task, Booked& booked);
  void take_open_gap(const bpf_task& task);

  std::vector<Period> periods_;  // The total, and perhaps an interval.
  bpf_globals clock_{};
  std::uint64_t now_ = 0;  // The last reading, or the end of the last window.
  std::unordered_map<std::uint32_t, SharedName> names_;
  std::deque<std::uint32_t> ended_names_;
  std::unordered_map<std::uint32_t, Booked> booked_;
  std::vector<std::uint32_t> to_close_;
  std::vector<std::uint32_t> ahead_of_sums_;
  std::vector<bpf_cpu> cpus_;
};

}  // namespace forge_stat::collect
