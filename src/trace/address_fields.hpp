#pragma once

#include <span>
#include <string_view>

#include "trace/event_type.hpp"

namespace forge_stat::trace {

// Sets `holds_address` for the integer fields that a format's `print fmt` shows as addresses.
void mark_address_fields(std::string_view print, std::span<Field> fields);

}  // namespace forge_stat::trace
