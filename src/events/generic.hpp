#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/event.hpp"

// The names that mean the same on every machine. Nothing here reads a file.
namespace forge_stat::events {

std::optional<Tool> find_tool(std::string_view name);

// A software, hardware, cache or rHEX name. Throws EventTextError for an operation that the cache
// lacks.
std::optional<perf_event_attr> find_generic(std::string_view name);

// Encodes mem:ADDR[/LEN][:rwx]. Nothing without that prefix. Throws EventTextError.
std::optional<perf_event_attr> find_breakpoint(std::string_view name);

// The code of "r1a" or "r0x1a".
std::optional<std::uint64_t> raw_code(std::string_view name);

// Whether the attr is a hardware or cache event, which each core PMU translates for itself.
bool is_generic_hardware(const perf_event_attr& attr);

Role generic_role(const perf_event_attr& attr);
bool is_kernel_only_software(const perf_event_attr& attr);

// Tool, software and hardware names with their aliases, and the usual spelling of cache names.
std::vector<std::string> generic_names();

}  // namespace forge_stat::events
