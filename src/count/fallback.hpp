#pragma once

#include <cstdint>
#include <optional>

#include "events/event.hpp"

namespace forge_stat::impl {

// A way to ask again for an event that the kernel refused.
enum class Fallback : std::uint8_t { user_only, less_precise, with_guests };

bool is_refusal(int error);

// What to try after `attr`, an encoding of `event`, failed with `error`. It never overrides a
// modifier that the user chose, and repeating it always ends.
std::optional<Fallback> choose_fallback(int error, const Event& event, const perf_event_attr& attr);

void apply_fallback(Fallback fallback, perf_event_attr& attr);

}  // namespace forge_stat::impl
