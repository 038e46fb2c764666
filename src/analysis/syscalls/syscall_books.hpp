#pragma once

#include <compare>
#include <functional>
#include <map>
#include <unordered_map>

#include "analysis/syscalls/syscall_report.hpp"

namespace forge_stat::analysis {

// A system call, before it can be named: only the end of a recording tells its architecture.
struct CallId {
  enum class Table : std::uint8_t {
    none,       // No call.
    unsettled,  // Either of the next two, once the thread's word size is known.
    wide,
    narrow,
    named,  // The event has the name, and the number is our own.
  };

  Table table = Table::none;
  std::int32_t number = 0;

  auto operator<=>(const CallId&) const = default;
};

// What the calls of one window add up to. Its size does not grow with the tasks that have ended.
class SyscallBooks {
 public:
  using Namer = std::function<std::string(CallId)>;

  void add_call(CallId call, const report::TaskName& task, std::uint64_t begun_ns, std::uint64_t ns,
                int error);
  // The entry of a call whose return never came, which is right for exit and exit_group.
  void add_unreturned(CallId call) { ++calls_[call].untimed; }
  void add_unpaired() { ++unpaired_; }
  void add_gap(CallId after, const report::TaskName& task, std::uint64_t at_ns, std::uint64_t ns);
  // `serial` tells the threads apart, since their ids are used again.
  void add_sleep(std::uint64_t serial, const report::TaskName& task, CallId call,
                 std::uint64_t sleep_ns, std::uint64_t blocked_ns);
  void end_thread(std::uint64_t serial, const report::TaskName& task);

  // Fills in the calls, the gap, the unpaired and, if the report has that list, the sleepers.
  void fill(SyscallReport& report, const Namer& name_of) const;
  [[nodiscard]] bool sums_ended_tasks() const { return !ended_by_name_.empty(); }

 private:
  struct Sleeper {
    report::TaskName task;
    std::map<CallId, std::pair<std::uint64_t, std::uint64_t>> calls;  // Asleep, and blocked.
  };

  std::map<CallId, CallTally> calls_;
  std::unordered_map<std::uint64_t, Sleeper> sleepers_;  // By serial.
  std::size_t ended_sleepers_ = 0;
  std::map<std::string, Sleeper> ended_by_name_;
  SyscallReport::Gap gap_;
  CallId gap_after_;
  std::uint64_t unpaired_ = 0;
};

}  // namespace forge_stat::analysis
