#pragma once

#include <cstdint>

#include "analysis/syscalls/syscall_names.hpp"

namespace forge_stat::analysis {

// Whether a thread is a 32-bit one, whose calls have other numbers. The tracepoints do not say, so
// unless an exec does, the addresses among the arguments must.
class WordSize {
 public:
  void is(bool narrow) { *this = WordSize(narrow, Basis::known); }
  void after_exec() { *this = {}; }
  void after_what_may_be_exec() { basis_ = basis_ == Basis::known ? Basis::likely : basis_; }

  void see_argument(std::uint64_t value) {
    // A 64-bit kernel puts the stack and the libraries of a 32-bit program here. Small negative
    // numbers lie above.
    const bool like_narrow_address = value >= 0xe000'0000 && value < 0xffff'e000;
    if (value >> 32 != 0) is(false);
    if (like_narrow_address && basis_ != Basis::known) *this = WordSize(true, Basis::likely);
  }

  // When no more evidence can be waited for.
  void settle() { basis_ = basis_ == Basis::likely ? Basis::known : basis_; }

  WordSize() = default;
  [[nodiscard]] bool narrow() const { return narrow_; }
  [[nodiscard]] bool known() const { return basis_ == Basis::known; }
  [[nodiscard]] bool guessed() const { return basis_ == Basis::none; }

 private:
  enum class Basis : std::uint8_t { none, likely, known };
  WordSize(bool narrow, Basis basis) : narrow_(narrow), basis_(basis) {}

  bool narrow_ = false;
  Basis basis_ = Basis::none;
};

// For a recording that does not name its architecture. Stacks and libraries lie just below 2^47 on
// x86-64, and just below 2^48 on arm64.
class ArchitectureVotes {
 public:
  void see_argument(std::uint64_t value) {
    x86_ += value >> 40 == 0x7f ? 1 : 0;
    arm_ += value >> 40 == 0xff ? 1 : 0;
  }

  [[nodiscard]] Architecture winner() const {
    if (x86_ > 10 * arm_) return Architecture::x86;
    return arm_ > 10 * x86_ ? Architecture::arm : Architecture::unknown;
  }

 private:
  std::uint64_t x86_ = 0;
  std::uint64_t arm_ = 0;
};

}  // namespace forge_stat::analysis
