#pragma once

#include <cstdint>

namespace forge_stat::inline base {

// The difference, or 0 where it would be negative.
constexpr std::uint64_t minus_or_zero(std::uint64_t from, std::uint64_t less) {
  return from > less ? from - less : 0;
}

}  // namespace forge_stat::inline base
