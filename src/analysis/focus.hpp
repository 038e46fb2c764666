#pragma once

#include <cstdint>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "result/section.hpp"
#include "trace/record.hpp"

namespace forge_stat::analysis {

// Which tasks a part of a report covers. The default is that of `analyze`.
struct Coverage {
  enum class Kind : std::uint8_t { recording, machine, cpus, cgroups, command, processes, threads };

  Kind kind = Kind::recording;
  bool new_tasks = true;  // Those that start during the run are included.
  std::string description = "every task in the recording";

  static Coverage machine() { return {Kind::machine, true, "every task on the machine"}; }
  [[nodiscard]] bool is_everything() const { return kind <= Kind::machine; }
};

// The line under a section's heading, and its key `covers`. `parts_of_all_tasks` are the keys of
// the section that take in every task on the machine, whatever the rest covers.
std::string coverage_line(const Coverage& coverage);
Json coverage_json(const Coverage& coverage,
                   std::initializer_list<std::string_view> parts_of_all_tasks = {});

// Whom a report is about: the tasks that are counted. Nobody means everybody.
struct Focus {
  std::set<std::int32_t> pids;  // All their threads, whenever those start.
  std::set<std::int32_t> tids;
  Coverage target;  // With new_tasks, whatever these tasks start during the trace is included.

  [[nodiscard]] bool is_everybody() const { return pids.empty() && tids.empty(); }
  [[nodiscard]] bool names(std::int32_t pid, std::int32_t tid) const {
    return is_everybody() || pids.contains(pid) || tids.contains(tid);
  }
  // For a report from samples of every CPU, which cannot tell a task's cgroup.
  [[nodiscard]] Coverage on_every_cpu() const {
    return is_everybody() && !target.is_everything() ? Coverage::machine() : target;
  }
};

// Each thread's process, and which thread started it. The records that tell this come even while
// sampling is off.
class Lineage {
 public:
  void take(const trace::Record& record);
  void forget(std::int32_t tid) { by_tid_.erase(tid); }

  // These two are about the thread that had the id at `at_ns`, and know only its last owner.
  // The process is the thread's own id if the trace does not say.
  [[nodiscard]] std::int32_t pid_of(std::int32_t tid, std::uint64_t at_ns) const;
  [[nodiscard]] bool descends_from(const Focus& focus, std::int32_t tid,
                                   std::uint64_t at_ns = UINT64_MAX) const;
  [[nodiscard]] bool is_in(const Focus& focus, std::int32_t pid, std::int32_t tid) const {
    return focus.names(pid, tid) || descends_from(focus, tid);
  }

 private:
  struct Origin {
    std::int32_t pid = 0;
    std::int32_t parent_pid = 0;
    std::int32_t parent_tid = 0;
    std::uint64_t forked_ns = 0;
  };

  std::unordered_map<std::int32_t, Origin> by_tid_;
};

}  // namespace forge_stat::analysis
