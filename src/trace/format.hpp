#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/event_type.hpp"

namespace forge_stat::trace {

inline constexpr std::size_t kMaxFormatBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxFormatFields = 1024;

struct FormatHeading {
  std::string_view name;  // "sched_switch"
  std::uint64_t id = 0;   // The attr's config.
};

// Parses only the first two lines of a tracefs `format` file. Returns nothing if they are missing.
std::optional<FormatHeading> format_heading(std::string_view text);

// Sets the event's `tracepoint`, `fields` and `states` from a `format` file, and returns its id.
// The common_ fields are left out, as they are from `perf script` text. Throws Error with the line,
// and then leaves the event as it was.
std::uint64_t parse_format(std::string_view text, EventType& event);

}  // namespace forge_stat::trace
