#pragma once

#include <span>
#include <string>
#include <vector>

namespace forge_stat::probe_points {

// For each site of a marker, turns the assembler's operands, such as "-4@%edi 8@16(%rsp)", into
// the fields of a uprobe: " arg1=%di:s32 arg2=+16(%sp):u64". An argument is left out everywhere
// unless the kernel can fetch it at every site, with one type.
std::vector<std::string> marker_fields(std::span<const std::string> sites);

}  // namespace forge_stat::probe_points
