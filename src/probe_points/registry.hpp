#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace forge_stat::probe_points {

// Our entries in uprobe_events or kprobe_events. They outlive a process that is killed, so each run
// has a system of its own, and holds a lock on the byte of that file whose number is in the
// system's name. The kernel drops the lock when the run ends. Unlike a pid, it means the same in
// every container, and no later process takes it over.
//
// The `uprobe` PMU would need none of this, but an event of it that is inherited makes the
// program's fork() fail.
class Registry {
 public:
  // Removes the entries of runs that are no longer alive. Failures are left to the next run.
  static void clear_up(const std::string& file);

  explicit Registry(const std::string& file);

  // The errno if the file cannot be written, or else 0.
  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] const std::string& system() const { return system_; }

  // Makes one tracepoint that fires at all of `places`. `type` is "p" or "r". Returns an errno or
  // 0.
  int add(std::string_view type, const std::string& event, std::span<const std::string> places);

  // Returns the SYSTEM/EVENT of each that stays, because somebody has it open.
  std::vector<std::string> remove_all();

 private:
  Fd fd_;
  int error_ = 0;
  std::string system_;
  std::vector<std::string> entries_;
};

}  // namespace forge_stat::probe_points
