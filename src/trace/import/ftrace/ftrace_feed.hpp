#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/facts.hpp"
#include "trace/record.hpp"

namespace forge_stat::trace {

// Gives a sink the samples of an ftrace recording, in any of its forms, and adds what ftrace has no
// records for: what each task was called at the time, and when each CPU's events are missing.
class FtraceFeed {
 public:
  explicit FtraceFeed(Sink& sink) : sink_(sink), ordered_(sink.needs_order()) {}

  // If false, samples may come in any order, and the sink is told of no gaps and no past names.
  [[nodiscard]] bool needs_order() const { return ordered_; }

  // Sets the event's index. Returns whether its samples need their fields.
  bool declare(EventType& event);

  // From the kernel's tables, which hold what was true when the recording ended.
  void set_last_name(std::int32_t tid, std::string_view name);
  void set_process(std::int32_t tid, std::int32_t pid) { tasks_[tid].pid = pid; }

  // A gap begins after the CPU's last event before a loss, and ends before its first one after it.
  void begin_gap(std::int32_t cpu);
  void end_gap(std::int32_t cpu);

  // Its `comm`, if any, is the task's last name. This may change that and its `pid`.
  void take(Record& sample) {
    if (ordered_) prepare(sample);
    sink_.take(sample);
  }

  void add_lost(std::uint64_t events);
  void add_uncounted_loss() { uncounted_ = true; }
  void add_out_of_order() { ++out_of_order_; }

  void report(TraceFacts& facts) const;

 private:
  struct Task {
    std::int32_t pid = -1;
    std::string last_name;
    std::string name;  // As it last left a CPU. Empty if a fork or an exec has made that stale.
  };

  // The fields of an event that say something of names. Most have none.
  struct NameFields {
    const Field* prev_comm = nullptr;
    const Field* next_comm = nullptr;
    const Field* next_pid = nullptr;
    const Field* renamed = nullptr;
  };

  void prepare(Record& sample);
  void announce_gaps(std::uint64_t time_ns);
  void name_task(Record& sample);

  Sink& sink_;
  bool ordered_;
  std::vector<NameFields> name_fields_;  // By EventType::index.
  std::unordered_map<std::int32_t, Task> tasks_;
  std::vector<std::int32_t> in_gap_;     // A CPU is here once for each of its buffers in a gap.
  std::vector<std::int32_t> gap_edges_;  // The CPUs whose gap began or ended since the last sample.
  bool started_ = false;
  bool uncounted_ = false;
  std::uint64_t lost_ = 0;
  std::uint64_t out_of_order_ = 0;
};

}  // namespace forge_stat::trace
