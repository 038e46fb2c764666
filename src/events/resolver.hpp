#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/roots.hpp"
#include "events/event.hpp"

namespace forge_stat::impl {

// The most events that one text may stand for, once its globs are expanded.
inline constexpr std::size_t kMaxEvents = 8192;

struct ResolveOptions {
  std::string cpu_type;     // On hybrid CPUs, use only this core PMU: "atom" or "cpu_atom".
  bool all_user = false;    // For events that have no u, k or h of their own.
  bool all_kernel = false;  // Likewise.
};

// Turns event text into events. It reads sysfs, tracefs and libpfm4 only when a name needs them.
// Every method throws Error for bad text, pointing at the place.
class Resolver {
 public:
  explicit Resolver(Roots roots, ResolveOptions options = {});
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;
  ~Resolver();

  // The argument of one -e. `filter` applies to the tracepoints of its last event or group.
  std::vector<EventGroup> resolve(std::string_view text, std::string_view filter = {});

  // The argument of --pfm-events: every name goes to libpfm4.
  std::vector<EventGroup> resolve_pfm(std::string_view text);

  // perf's events when there is no -e, and those that -d, -dd and -ddd (level 1 to 3) add.
  std::vector<EventGroup> defaults(bool counts_cpus);
  std::vector<EventGroup> detailed(int level);

  // How many types of core this machine has: more than 1 on hybrid CPUs.
  std::size_t core_types();

  // The same, but 1 without looking if none of the events depends on the type of core.
  std::size_t core_types_among(const std::vector<EventGroup>& groups);

 private:
  struct Sources;
  std::unique_ptr<Sources> sources_;
};

}  // namespace forge_stat::impl
