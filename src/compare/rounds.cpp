#include "compare/rounds.hpp"

#include <algorithm>

namespace forge_stat::compare {

std::size_t command_at(std::uint64_t round, std::size_t turn, std::size_t commands) {
  const std::size_t place = round % 2 == 0 ? turn : commands - 1 - turn;
  return (round / 2 + place) % commands;
}

std::uint64_t rounds_within(std::uint64_t budget_ns, std::uint64_t done, std::uint64_t spent_ns) {
  const std::uint64_t round_ns = spent_ns / std::max<std::uint64_t>(done, 1);
  const std::uint64_t affordable =
      round_ns == 0 ? kMostRounds : std::clamp(budget_ns / round_ns, kFewestRounds, kMostRounds);
  // Only whole pairs are balanced.
  return std::max(affordable - affordable % 2, done + done % 2);
}

}  // namespace forge_stat::compare
