#pragma once

#include <cstdint>

namespace forge_stat::compare {

// A round runs each command once. Every second round mirrors the one before, so that a steady drift
// falls on all alike, and each such pair starts one command further on: AB BA, BA AB, AB BA...
std::size_t command_at(std::uint64_t round, std::size_t turn, std::size_t commands);

inline constexpr std::uint64_t kFewestRounds = 4;
inline constexpr std::uint64_t kMostRounds = 1000;

// How many rounds there will be, as far as can be told once `done` have taken `spent_ns`. It is
// never told the counts: to stop when a difference shows would find differences that are not there.
std::uint64_t rounds_within(std::uint64_t budget_ns, std::uint64_t done, std::uint64_t spent_ns);

}  // namespace forge_stat::compare
