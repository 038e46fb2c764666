#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/roots.hpp"
#include "events/event.hpp"
#include "events/finder.hpp"

namespace forge_stat::events {

// The most events that one text may stand for, once its globs are expanded.
inline constexpr std::size_t kMaxEvents = 8192;

struct ResolveOptions {
  std::string cpu_type;     // On hybrid CPUs, use only this core PMU: "atom" or "cpu_atom".
  bool all_user = false;    // For events that have no u, k or h of their own.
  bool all_kernel = false;  // Likewise.
};

// Turns event text into events. It reads sysfs, the vendors' tables, tracefs and libpfm4 only when
// a name needs them. Every method throws Error for bad text, pointing at the place.
class Resolver {
 public:
  explicit Resolver(const Roots& roots, ResolveOptions options = {})
      : options_(std::move(options)), finder_(roots, options_.cpu_type) {}
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;

  // The argument of one -e. `filter` applies to the tracepoints of its last event or group.
  std::vector<EventGroup> resolve(std::string_view text, std::string_view filter = {}) {
    return resolve_text(text, filter, false);
  }

  // Like resolve(), but bad text gives nothing, and costs no search for a hint. A damaged table
  // still throws.
  std::optional<std::vector<EventGroup>> try_resolve(std::string_view text);

  // Whether `text` resolves, and this machine has a PMU for all of it.
  bool knows(std::string_view text);

  // The argument of --pfm-events: every name goes to libpfm4.
  std::vector<EventGroup> resolve_pfm(std::string_view text) {
    return resolve_text(text, {}, true);
  }

  // perf's events when there is no -e, and those that -d, -dd and -ddd (level 1 to 3) add.
  std::vector<EventGroup> defaults(bool counts_cpus);
  std::vector<EventGroup> detailed(int level);

  // How many types of core this machine has: more than 1 on hybrid CPUs.
  std::size_t core_types();

  // The same, but 1 without looking if none of the events depends on the type of core.
  std::size_t core_types_among(const std::vector<EventGroup>& groups);

  // Shared with the metrics, so that nothing is read twice.
  Pmus& pmus() { return finder_.pmu_events().pmus(); }
  TableEvents& table_events() { return finder_.pmu_events().tables(); }
  tables::Tables& tables() { return table_events().tables(); }

 private:
  std::vector<EventGroup> resolve_groups(std::string_view text, std::string_view filter,
                                         bool pfm_only);
  std::vector<EventGroup> resolve_text(std::string_view text, std::string_view filter,
                                       bool pfm_only);
  std::vector<Event> resolve_group(const GroupSpec& group, std::string_view filter, bool pfm_only,
                                   std::size_t& room);

  ResolveOptions options_;
  EventFinder finder_;
};

}  // namespace forge_stat::events
