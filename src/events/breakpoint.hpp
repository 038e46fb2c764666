#pragma once

#include <linux/perf_event.h>

#include <string_view>

namespace forge_stat::events {

inline constexpr std::string_view kBreakpointPrefix = "mem:";

// Encodes mem:ADDR[/LEN][:rwx]. Throws EventTextError.
perf_event_attr breakpoint_attr(std::string_view name);

}  // namespace forge_stat::events
