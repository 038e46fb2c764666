#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace forge_stat::impl {

// What is wrong with a piece of event text. The code that finds it sees only that piece; whoever
// holds the whole text turns it into an Error with located().
struct BadText : Error {
  BadText(std::string_view where, const std::string& problem, std::string_view way_out = {});

  std::string_view place;  // A view into the text.
  Error hint;              // Held in an Error, which is copied without throwing.
};

// The problem, then the text around the place, then a caret under the place with the hint.
Error located(std::string_view text, const BadText& bad);

// "did you mean 'x'?", or `otherwise` when no candidate is close.
std::string suggest(std::string_view typed, std::span<const std::string> candidates,
                    std::string_view otherwise = {});

// quote(), cut short so that a message stays readable whatever was typed.
std::string brief(std::string_view text);

}  // namespace forge_stat::impl
