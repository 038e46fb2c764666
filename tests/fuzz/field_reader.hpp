#pragma once

#include "trace/record.hpp"

namespace forge_stat {

// Touches both ends of every field, so that the sanitizer sees a view that leaves its record.
inline void read_every_field(const trace::Record& record) {
  for (const trace::Field& field : record.event->fields) {
    const std::string_view text = record.value(field).text;
    if (text.empty()) continue;
    [[maybe_unused]] const volatile int ends = text.front() + text.back();
  }
}

}  // namespace forge_stat
