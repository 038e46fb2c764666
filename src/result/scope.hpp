#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu_set.hpp"

namespace forge_stat::inline result {

// Where and when the events were counted. Counts of different scopes cannot be compared. The
// default is the whole run of a command. Times are in milliseconds, and 0 is "none".
struct Scope {
  std::optional<CpuSet> cpus;  // An empty set is every CPU.
  bool processes = false;
  bool children = false;
  bool threads = false;
  bool no_inherit = false;
  std::uint64_t delay_ms = 0;
  bool controlled = false;
  bool unscaled = false;

  // The limits that ended the counting. If they ended only some of the runs, so many of so many.
  std::uint64_t timeout_ms = 0;
  std::uint64_t interval_ms = 0;
  std::uint64_t interval_count = 0;
  std::uint64_t limited_runs = 0;
  std::uint64_t runs = 0;

  std::vector<std::string> unknown;  // From a file that a later release wrote.

  // The flags that ask for it, as messages and --export-json give them: "-a", "-D 50".
  [[nodiscard]] std::vector<std::string> flags() const;
  static Scope from_flags(const std::vector<std::string>& flags);

  bool operator==(const Scope&) const = default;
};

}  // namespace forge_stat::inline result
