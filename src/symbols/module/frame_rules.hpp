#pragma once

#include <elfutils/libdwfl.h>

#include "symbols/frame_rule.hpp"

namespace forge_stat::symbols {

FrameRule frame_rule_at(Dwfl_Module* module, Dwarf_Addr address);

}  // namespace forge_stat::symbols
