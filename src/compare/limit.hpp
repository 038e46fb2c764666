#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace forge_stat::compare {

// An absolute limit as it was typed: "100M", "1.5s". What M stands for depends on the event.
struct Limit {
  double number = 0;
  std::string suffix;

  // Nothing unless it is a number without a sign, and then nothing or a unit that we know.
  static std::optional<Limit> parse(std::string_view text);

  // In the unit of an event. Nothing if the suffix does not suit that unit.
  [[nodiscard]] std::optional<double> in(std::string_view unit) const;
};

// How to write a limit for an event that has this unit.
const char* limit_advice(std::string_view unit);

}  // namespace forge_stat::compare
