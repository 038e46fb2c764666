#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/distribution.hpp"
#include "analysis/focus.hpp"
#include "analysis/task_label.hpp"
#include "result/diagnostic.hpp"

namespace forge_stat::analysis {

// What the calls of one kind add up to. A call counts in the window in which it returns, and only
// if its entry was seen too.
struct CallTally {
  Distribution times;
  std::uint64_t untimed = 0;            // Calls that never return, such as exit_group.
  std::map<int, std::uint64_t> errors;  // By errno.
  std::optional<report::TaskName> worst_task;
  std::optional<std::uint64_t> worst_at_ns;  // When the worst call began.

  void merge(const CallTally& other);
};

struct SyscallReport {
  struct Call {
    std::string name;
    std::uint64_t calls = 0;  // More than times.count if it never returns.
    Latencies times;
    std::uint64_t errors = 0;
    int top_errno = 0;  // The most frequent, if there are errors.
    std::uint64_t top_errno_count = 0;
    std::optional<report::TaskName> worst_task;
    std::optional<std::uint64_t> worst_at_ns;
  };

  // A call that had not returned at the end of the window.
  struct InProgress {
    report::TaskName task;
    std::string name;
    std::uint64_t ns = 0;  // Since its entry.
  };

  struct Sleep {
    std::string name;  // Empty for the time outside any call, as in a page fault.
    std::uint64_t sleep_ns = 0;
    std::uint64_t blocked_ns = 0;
  };

  struct Sleeper {
    report::TaskName task;
    std::vector<Sleep> calls;
  };

  // The time from a return to the same task's next call, which it spent in its own code.
  struct Gap {
    report::TaskName task;
    std::string after;  // The call that had returned.
    std::uint64_t ns = 0;
    std::uint64_t at_ns = 0;
  };

  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::string_view source = "tracepoints";  // Or "bpf".
  Coverage coverage;
  std::vector<Call> calls;
  std::vector<InProgress> in_progress;
  std::optional<std::vector<Sleeper>> sleepers;  // With --sched.
  std::optional<Gap> longest_gap;
  std::uint64_t unpaired = 0;  // Entries and returns whose partner is missing.
};

// The rows of these tallies, which are by name.
std::vector<SyscallReport::Call> call_rows(const std::map<std::string, CallTally>& tallies);

void diagnose_unpaired(const SyscallReport& report, Diagnostics& diagnostics);

// Puts every list in the order that it is shown in, and adds up a task's sleeps of the same name.
void sort_report(SyscallReport& report);

// `syscalls`, which has the table and all the text, and `syscall_details`. They sort the report.
Sections syscall_sections(SyscallReport report);
// The same for the interval of -I that ends at `time_ns`, with a few lines of comments as text.
Sections syscall_interval_sections(SyscallReport report, std::uint64_t time_ns);

}  // namespace forge_stat::analysis
