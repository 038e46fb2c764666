#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace forge_stat::events {

inline constexpr std::size_t kMaxEventTextBytes = std::size_t{128} << 10;

// Every string_view here is a view into the parsed text, and so doubles as the place of an error.

struct TermSpec {
  std::string_view key;
  std::optional<std::string_view> value;  // Without its quotes.
};

struct EventSpec {
  std::string_view text;  // All of it, as typed.
  std::string_view name;  // What precedes the terms and modifiers. May hold colons.
  bool has_terms = false;
  std::vector<TermSpec> terms;
  // Without terms, this is the part after the last colon when it has only modifier letters. It may
  // yet prove to be a tracepoint's name or a libpfm4 unit mask.
  std::string_view modifiers;
};

struct GroupSpec {
  std::string_view text;
  std::string_view name;
  bool bracketed = false;
  std::vector<EventSpec> members;
  std::string_view modifiers;
};

// Finds the structure of event text without looking up any name. Throws EventTextError.
std::vector<GroupSpec> parse_events(std::string_view text);

}  // namespace forge_stat::events
