#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "symbols/frame_rule.hpp"

namespace forge_stat::symbols {

// The registers that unwinding needs, as a sample_regs_user. It is 0 where we cannot unwind.
#if defined(__x86_64__)
inline constexpr std::uint64_t kUnwindRegisters = 0xff01ff;
#elif defined(__aarch64__)
inline constexpr std::uint64_t kUnwindRegisters = 0x1ffffffff;
#else
inline constexpr std::uint64_t kUnwindRegisters = 0;
#endif

// Walks from a function to its callers, over a sample's copy of the registers and the stack.
class Unwinder {
 public:
  enum class Step : std::uint8_t { moved, at_outermost, stuck };

  Unwinder(std::uint64_t mask, std::string_view registers, std::string_view stack);

  // An address within the current instruction or call. It is 0 if the registers are missing.
  [[nodiscard]] std::uint64_t address() const { return address_; }
  // `rule` is the one for address(). If it is not known, this follows the frame pointer.
  Step step(const FrameRule& rule);

 private:
  bool follow(const Recipe& recipe, std::uint64_t frame, std::uint64_t& value) const;

  std::array<std::uint64_t, kRegisters> registers_{};
  std::uint64_t address_ = 0;
  std::uint64_t stack_start_ = 0;
  std::string_view stack_;
};

}  // namespace forge_stat::symbols
