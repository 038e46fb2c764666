#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "events/modifiers.hpp"
#include "events/pmu_events.hpp"
#include "events/syntax.hpp"
#include "events/tracefs.hpp"

namespace forge_stat::impl {

// What one typed event stands for.
struct Meaning {
  std::vector<Event> events;  // Named, and more than one only for a tracepoint glob.
  Modifiers modifiers;        // Its own, not yet applied.
  bool is_tracepoint = false;
};

// Asks each source of names in turn, the cheapest first. Throws BadText.
class Lookup {
 public:
  Lookup(const Roots& roots, std::string_view cpu_type) : pmu_(roots, cpu_type), tracefs_(roots) {}

  Meaning find(const EventSpec& spec);
  Meaning find_in_pfm(const EventSpec& spec);

  PmuEvents& pmu_events() { return pmu_; }

 private:
  std::optional<Event> built_in(std::string_view name);
  std::optional<Meaning> tracepoints(const EventSpec& spec, std::string_view name,
                                     TracepointMatches& matches);
  std::optional<Meaning> vendor(const EventSpec& spec, bool prefer_pfm_syntax);
  void reject_bad_modifiers(const EventSpec& spec);
  [[noreturn]] void reject_unknown(const EventSpec& spec);

  PmuEvents pmu_;
  Tracefs tracefs_;
};

}  // namespace forge_stat::impl
