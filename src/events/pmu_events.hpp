#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "events/pmu.hpp"
#include "events/syntax.hpp"
#include "events/table_events.hpp"

namespace forge_stat::events {

// Decides which PMUs count an event, and builds it with an encoding for each. The events have no
// name or modifiers yet.
class PmuEvents {
 public:
  // Throws Error unless `cpu_type` is empty or names a core PMU.
  PmuEvents(const Roots& roots, std::string_view cpu_type);
  PmuEvents(const PmuEvents&) = delete;
  PmuEvents& operator=(const PmuEvents&) = delete;

  Pmus& pmus() { return pmus_; }
  TableEvents& tables() { return tables_; }

  // The core PMUs that an event with no PMU of its own goes to.
  std::vector<const Pmu*> chosen_cores();

  // A generic or raw event, a breakpoint or a tracepoint.
  Event from_attr(const perf_event_attr& attr);

  // An event in one PMU's own code, as libpfm4 gives them. Unless the name chose one unit of an
  // uncore PMU, libpfm4 gives the first, and the event is meant for all of that family.
  Event from_vendor_attr(const perf_event_attr& attr, bool names_its_pmu);

  // These give nothing when there is no such PMU or alias, and throw EventTextError for bad terms.
  std::optional<Event> from_pmu(std::string_view pmu, std::span<const TermSpec> terms);
  std::optional<Event> from_alias(std::string_view alias, std::span<const TermSpec> terms);
  std::optional<Event> from_table(std::string_view name, std::span<const TermSpec> terms);

 private:
  Event attr_on_each(const perf_event_attr& attr, std::span<const Pmu* const> targets);
  Event terms_on_each(std::string_view place, std::span<const Pmu* const> targets,
                      std::span<const TermSpec> terms, TableEvents* tables);
  Event completed(Event event);
  const Pmu* core_of(const Encoding& encoding);
  Role role_of(const Encoding& encoding);

  Pmus pmus_;
  TableEvents tables_;
  const Pmu* only_core_ = nullptr;
};

}  // namespace forge_stat::events
