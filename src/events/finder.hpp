#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/modifiers.hpp"
#include "events/pmu_events.hpp"
#include "events/probe_points.hpp"
#include "events/syntax.hpp"
#include "events/tracefs.hpp"

namespace forge_stat::events {

// The events that one typed name stands for.
struct NameMatch {
  std::vector<Event> events;  // Named, and more than one only for a glob.
  Modifiers modifiers;        // Its own, not yet applied.
  bool is_tracepoint = false;
};

// Looks a name up among the generic events, in sysfs, in the vendors' tables, in tracefs and in
// libpfm4, in that order. Throws EventTextError.
class EventFinder {
 public:
  EventFinder(const Roots& roots, std::string_view cpu_type)
      : pmu_(roots, cpu_type), tracefs_(roots) {}

  NameMatch find(const EventSpec& spec);
  NameMatch find_in_pfm(const EventSpec& spec);

  PmuEvents& pmu_events() { return pmu_; }

  // Finding a hint for an unknown name reads everything that has names.
  void give_hints(bool wanted) { hints_ = pmu_.tables().gives_hints = wanted; }

 private:
  std::optional<Event> built_in(std::string_view name);
  std::optional<NameMatch> tracepoints(const EventSpec& spec, std::string_view name,
                                       TracepointMatches& matches);
  NameMatch probe_points(const EventSpec& spec, const ProbePointName& name);
  Event tracepoint_event(const Tracepoint& tracepoint);
  std::optional<NameMatch> in_tables(const EventSpec& spec);
  std::optional<NameMatch> vendor(const EventSpec& spec, bool prefer_pfm_syntax);
  void reject_bad_modifiers(const EventSpec& spec);
  [[noreturn]] void reject_unknown(const EventSpec& spec);

  // The hint that is printed under an unknown event or PMU. It may be empty.
  std::string event_hint(std::string_view typed);
  std::string pmu_hint(std::string_view typed);

  PmuEvents pmu_;
  Tracefs tracefs_;
  bool hints_ = true;
};

}  // namespace forge_stat::events
