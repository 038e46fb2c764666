#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace forge_stat::symbols {

// Registers have DWARF's numbers.
#if defined(__aarch64__)
inline constexpr std::size_t kRegisters = 32;
inline constexpr std::int8_t kFramePointer = 29, kReturnAddress = 30, kStackPointer = 31;
#else
inline constexpr std::size_t kRegisters = 17;
inline constexpr std::int8_t kFramePointer = 6, kStackPointer = 7, kReturnAddress = 16;
#endif

// How to get one of the caller's values, from the registers of the function that it called.
struct Recipe {
  enum class Kind : std::uint8_t { same, undefined, unreadable, sum, stored_at_sum };
  static constexpr std::int8_t kFromFrame = -1;  // As a base: the canonical frame address.

  Kind kind = Kind::same;
  std::int8_t base = kFromFrame;
  std::int32_t offset = 0;
};

// What a file's call frame information says for one address.
struct FrameRule {
  bool known = false;
  bool signal = false;  // The caller was interrupted, so its address does not follow a call.
  Recipe frame;
  std::array<Recipe, kRegisters> registers;
};

}  // namespace forge_stat::symbols
