#include "probe_points/reentry.hpp"

#include <cstdint>
#include <cstring>

namespace forge_stat::probe_points {
namespace {

std::int32_t word_at(std::string_view code, std::size_t at) {
  std::int32_t word = 0;
  std::memcpy(&word, code.data() + at, sizeof word);
  return word;
}

}  // namespace

#ifdef __aarch64__

Reentry find_reentry(std::string_view code) {
  Reentry found;
  for (std::size_t at = 0; at + 4 <= code.size(); at += 4) {
    const auto word = static_cast<std::uint32_t>(word_at(code, at));
    // Whether the field of the offset, in instructions, leads back by `at` bytes.
    const auto leads_back = [&](int lowest_bit, int bits) {
      return ((word >> lowest_bit) + at / 4) % (1U << bits) == 0;
    };
    const bool conditional = word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a;  // B.cond and CBZ.
    const bool tests_bit = (word >> 25 & 0x3f) == 0x1b;
    found.jumps |= (word >> 26 == 0x05 && leads_back(0, 26)) ||
                   (conditional && leads_back(5, 19)) || (tests_bit && leads_back(5, 14));
    found.calls |= word >> 26 == 0x25 && leads_back(0, 26);
  }
  return found;
}

#else

Reentry find_reentry(std::string_view code) {
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(code[at]); };
  // No loop goes back over a push, a new frame or an endbr.
  const bool may_loop = code.size() >= 2 && (byte(0) & 0xf8) != 0x50 &&
                        !(byte(0) == 0x41 && (byte(1) & 0xf8) == 0x50) &&
                        !code.starts_with("\x48\x83\xec") && !code.starts_with("\x48\x81\xec") &&
                        !code.starts_with("\xf3\x0f\x1e");
  Reentry found;
  for (std::size_t at = 1; at + 2 <= code.size(); ++at) {
    const std::uint8_t opcode = byte(at);
    const auto back = static_cast<std::int64_t>(at);
    const bool far_back = at + 5 <= code.size() && word_at(code, at + 1) == -back - 5;
    const bool near_back = static_cast<std::int8_t>(byte(at + 1)) == -back - 2;
    // After a move, the same two bytes are an address in the frame.
    const bool after_move = byte(at - 1) == 0x89 || byte(at - 1) == 0x8b || byte(at - 1) == 0x8d;
    found.calls |= opcode == 0xe8 && far_back;
    found.jumps |= far_back && (opcode == 0xe9 || (byte(at - 1) == 0x0f && opcode >> 4 == 8));
    found.jumps |= near_back && !after_move && (opcode == 0xeb || opcode >> 4 == 7);
  }
  found.jumps = found.jumps && may_loop;
  return found;
}

#endif

}  // namespace forge_stat::probe_points
