#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/modifiers.hpp"

// Vendors' event names, through libpfm4. It is loaded by the first call, from any thread.
namespace forge_stat::events {

struct PfmEvent {
  perf_event_attr attr{};  // The type and config words only.
  Modifiers modifiers;     // Those given in libpfm4's own syntax.
  std::string full_name;   // With every unit mask and attribute spelled out.
};

struct PfmAnswer {
  std::optional<PfmEvent> event;
  std::string problem;  // Set when libpfm4 knows the event but rejects what follows it.
};

PfmAnswer pfm_encode(std::string_view name);

// Why libpfm4 cannot be used. Empty when it can.
std::string pfm_load_problem();

// Every event of this machine's PMUs as "pmu::EVENT", or as "pmu::EVENT:MASK" for each unit mask.
std::vector<std::string> pfm_present_names();

// The names that `typed` may be a misspelling of: its event with each unit mask when libpfm4 knows
// that event, and otherwise the nearest event of the PMU that it names, or of this machine's PMUs.
std::vector<std::string> pfm_names_like(std::string_view typed);

// Why libpfm4 finds no such event, if not for a misspelling: it cannot be used, or the event is
// another CPU's. Otherwise empty.
std::string pfm_why_unknown(std::string_view typed);

}  // namespace forge_stat::events
