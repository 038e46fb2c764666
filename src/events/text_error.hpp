#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace forge_stat::events {

// An error in one piece of event text. The code that throws it sees only that piece, so the caller
// that has the whole text catches it and calls point_at_error().
struct EventTextError : Error {
  EventTextError(std::string_view where, const std::string& problem, std::string_view remedy = {})
      : Error(problem), place(where), hint(std::string(remedy)) {}

  std::string_view place;  // A view into the text.
  Error hint;              // Held in an Error, which is copied without throwing.
};

// The problem, then the text around the place, then a caret under the place with the hint.
Error point_at_error(std::string_view text, const EventTextError& bad);

// "did you mean 'x'?", or `otherwise` when no candidate is close.
std::string suggest(std::string_view typed, std::span<const std::string> candidates,
                    std::string_view otherwise = {});

// quote(), cut short so that a message stays readable whatever was typed.
std::string brief(std::string_view text);

}  // namespace forge_stat::events
