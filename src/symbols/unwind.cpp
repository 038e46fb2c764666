#include "symbols/unwind.hpp"

#include <bit>
#include <cstring>

namespace forge_stat::symbols {
namespace {

#if defined(__aarch64__)
constexpr unsigned kPerfProgramCounter = 32;
constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 48) - 1;  // The rest may sign it.
unsigned perf_number_of(std::size_t dwarf) { return static_cast<unsigned>(dwarf); }
#else
constexpr unsigned kPerfProgramCounter = 8;
constexpr std::uint64_t kAddressBits = UINT64_MAX;
unsigned perf_number_of(std::size_t dwarf) {
  constexpr unsigned kNumbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
  return kNumbers[dwarf];
}
#endif

constexpr FrameRule by_frame_pointer() {
  FrameRule rule{.frame = {Recipe::Kind::sum, kFramePointer, 16}};
  rule.registers[kFramePointer] = {Recipe::Kind::stored_at_sum, Recipe::kFromFrame, -16};
  rule.registers[kReturnAddress] = {Recipe::Kind::stored_at_sum, Recipe::kFromFrame, -8};
  return rule;
}

bool word_at(std::string_view bytes, std::uint64_t offset, std::uint64_t& word) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(word)) return false;
  std::memcpy(&word, bytes.data() + offset, sizeof(word));
  return true;
}

}  // namespace

Unwinder::Unwinder(std::uint64_t mask, std::string_view registers, std::string_view stack)
    : stack_(stack) {
  const auto read = [&](unsigned number, std::uint64_t& value) {
    const std::uint64_t bit = std::uint64_t{1} << number;
    const auto position = static_cast<std::uint64_t>(std::popcount(mask & (bit - 1)));
    if ((mask & bit) != 0) word_at(registers, position * sizeof(value), value);
  };
  for (std::size_t number = 0; number < kRegisters; ++number)
    read(perf_number_of(number), registers_[number]);
  read(kPerfProgramCounter, address_);
  stack_start_ = registers_[kStackPointer];
}

bool Unwinder::follow(const Recipe& recipe, std::uint64_t frame, std::uint64_t& value) const {
  if (recipe.kind < Recipe::Kind::sum) return recipe.kind == Recipe::Kind::same;
  const auto base = static_cast<std::size_t>(static_cast<std::uint8_t>(recipe.base));
  const std::uint64_t sum =
      (base < kRegisters ? registers_[base] : frame) + static_cast<std::uint64_t>(recipe.offset);
  if (recipe.kind == Recipe::Kind::stored_at_sum) return word_at(stack_, sum - stack_start_, value);
  value = sum;
  return true;
}

Unwinder::Step Unwinder::step(const FrameRule& given) {
  static constexpr FrameRule kByFramePointer = by_frame_pointer();
  const FrameRule& rule = given.known ? given : kByFramePointer;
  if (rule.registers[kReturnAddress].kind == Recipe::Kind::undefined) return Step::at_outermost;
  std::uint64_t frame = 0;
  if (!follow(rule.frame, 0, frame)) return Step::stuck;
  std::array<std::uint64_t, kRegisters> caller = registers_;
  caller[kStackPointer] = frame;
  for (std::size_t number = 0; number < kRegisters; ++number) {
    // An epilogue's rule may still point below the stack for a register that it has restored.
    if (!follow(rule.registers[number], frame, caller[number]) && number == kReturnAddress)
      return Step::stuck;
  }
  const std::uint64_t returns_to = caller[kReturnAddress] & kAddressBits;
  if (returns_to == 0) return Step::at_outermost;
  const std::uint64_t address = rule.signal ? returns_to : returns_to - 1;
  if (caller[kStackPointer] < registers_[kStackPointer] ||
      (caller[kStackPointer] == registers_[kStackPointer] && address == address_))
    return Step::stuck;
  registers_ = caller;
  address_ = address;
  return Step::moved;
}

}  // namespace forge_stat::symbols
