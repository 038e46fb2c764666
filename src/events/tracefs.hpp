#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/roots.hpp"

namespace forge_stat::events {

struct TracefsLocation {
  std::string path;      // Empty when there is none that we can read.
  std::string problem;   // Then the blocker and the remedy.
  bool refused = false;  // The problem is lack of permission.
};

// Mounts tracefs when it is missing and we may, but never when the roots point at fixtures.
TracefsLocation locate_tracefs(const Roots& roots);

struct Tracepoint {
  std::string name;  // "sched:sched_switch"
  std::uint64_t id = 0;
  bool kernel_only = true;
};

struct TracepointMatches {
  std::vector<Tracepoint> found;  // Sorted by system, then name.
  std::string problem;            // Why tracefs could not tell. Nothing is found then.
  bool refused = false;
};

// The machine's tracepoints. tracefs is located on first need.
class Tracefs {
 public:
  explicit Tracefs(Roots roots) : roots_(std::move(roots)) {}

  const TracefsLocation& location();

  // Either part may be a glob.
  TracepointMatches match(std::string_view system, std::string_view event);

  // Every "system:event", or nothing when tracefs cannot be read.
  std::vector<std::string> names();

 private:
  struct Listing {
    std::vector<std::string> names;
    int error = 0;
  };

  Listing entries(const std::string& folder, std::string_view pattern);
  bool fires_in_user_mode(const std::string& system, const std::string& event);

  Roots roots_;
  std::optional<TracefsLocation> location_;
  std::optional<std::string> uprobes_;
  std::map<std::string, Listing> listings_;
};

}  // namespace forge_stat::events
