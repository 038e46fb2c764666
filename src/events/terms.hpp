#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "events/pmu.hpp"
#include "events/syntax.hpp"
#include "events/table_events.hpp"

// Interprets the terms in pmu/term=value,.../. Everything here throws EventTextError.
namespace forge_stat::events {

struct PmuEvent {
  Encoding encoding;
  PmuAlias alias;  // Has no name when the terms name no alias.
};

// The value of the name= term.
std::optional<std::string_view> chosen_name(std::span<const TermSpec> terms);

// Sets what the terms period, freq and percore say. The last of each wins.
void apply_plain_terms(std::span<const TermSpec> terms, Event& event);

// Whether the PMU has heard of every term, whatever their values. With `tables`, which may be null,
// a term may also name one of their events.
bool knows_terms(const Pmu& pmu, std::span<const TermSpec> terms, TableEvents* tables);

PmuEvent encode_terms(const Pmu& pmu, std::span<const TermSpec> terms, TableEvents* tables);

// For an event that is named before the slashes, as in cycles/name=x/: only the terms that leave
// its encoding alone are allowed.
void check_plain_terms(std::span<const TermSpec> terms);
bool has_only_plain_terms(std::span<const TermSpec> terms);

// How the PMU is asked for `attr`, which may be a generic hardware, cache or raw event.
Encoding encoding_on(const Pmu& pmu, perf_event_attr attr);

// What a core PMU's own code measures, found by comparing it with the PMU's well-known aliases.
Role role_on(const Pmu& pmu, const perf_event_attr& attr);

}  // namespace forge_stat::events
