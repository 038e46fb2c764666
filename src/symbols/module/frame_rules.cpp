#include "symbols/module/frame_rules.hpp"

#include <dwarf.h>

#include <cstdlib>
#include <span>

namespace forge_stat::symbols {
namespace {

// Compilers and libc write only expressions of the form [base + offset], perhaps read from memory.
Recipe recipe_of(std::span<const Dwarf_Op> steps, bool gives_value) {
  constexpr Recipe kUnreadable{Recipe::Kind::unreadable};
  int reads = gives_value ? 0 : 1;
  Dwarf_Word base = kRegisters;  // Stands for the frame's address.
  Dwarf_Word offset = 0;
  for (const Dwarf_Op& step : steps) {
    const bool was_read = reads > (gives_value ? 0 : 1);
    if (step.atom == DW_OP_stack_value) {
      --reads;
    } else if (was_read) {
      return kUnreadable;
    } else if (step.atom == DW_OP_deref) {
      ++reads;
    } else if (step.atom >= DW_OP_breg0 && step.atom <= DW_OP_breg31) {
      base = step.atom - DW_OP_breg0;
      offset = step.number;
    } else if (step.atom == DW_OP_bregx || step.atom == DW_OP_regx) {
      base = step.number;
      offset = step.atom == DW_OP_bregx ? step.number2 : 0;
      if (step.atom == DW_OP_regx) --reads;
    } else if (step.atom == DW_OP_plus_uconst) {
      offset += step.number;
    } else if (step.atom != DW_OP_call_frame_cfa) {
      return kUnreadable;
    }
  }
  if (base > kRegisters || reads < 0 || reads > 1) return kUnreadable;
  return {reads == 1 ? Recipe::Kind::stored_at_sum : Recipe::Kind::sum,
          base == kRegisters ? Recipe::kFromFrame : static_cast<std::int8_t>(base),
          static_cast<std::int32_t>(offset)};
}

Recipe frame_address(Dwarf_Frame* frame, Dwarf_Addr address) {
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &steps, &count) != 0 || count == 0) return {Recipe::Kind::unreadable};
  // The one exception is x86's PLT, whose entries of 16 bytes push a word part of the way through.
  if (count == 9 && steps[0].atom == DW_OP_breg7 && steps[1].atom == DW_OP_breg16) {
    const bool pushed = static_cast<int>(address % 16) >= steps[4].atom - DW_OP_lit0;
    return {Recipe::Kind::sum, kStackPointer, pushed ? 16 : 8};
  }
  return recipe_of({steps, count}, true);
}

Recipe saved_register(Dwarf_Frame* frame, int number) {
  Dwarf_Op room[3];
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
    return {Recipe::Kind::unreadable};
  if (count > 0) return recipe_of({steps, count}, false);
  // libdw also calls registers undefined that a function just leaves alone.
  return {steps != nullptr && number == kReturnAddress ? Recipe::Kind::undefined
                                                       : Recipe::Kind::same};
}

}  // namespace

FrameRule frame_rule_at(Dwfl_Module* module, Dwarf_Addr address) {
  FrameRule rule;
  for (const auto table_of : {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}) {
    Dwarf_Addr bias = 0;
    Dwarf_CFI* table = table_of(module, &bias);
    Dwarf_Frame* frame = nullptr;
    if (table == nullptr || dwarf_cfi_addrframe(table, address - bias, &frame) != 0) continue;
    rule.known = true;
    dwarf_frame_info(frame, nullptr, nullptr, &rule.signal);
    rule.frame = frame_address(frame, address);
    for (std::size_t number = 0; number < kRegisters; ++number)
      rule.registers[number] = saved_register(frame, static_cast<int>(number));
    std::free(frame);
    break;
  }
  return rule;
}

}  // namespace forge_stat::symbols
