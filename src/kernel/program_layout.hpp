#pragma once

#include <cstdint>
#include <string>

namespace forge_stat::kernel {

// Whether the file is a position-independent program whose symbols could have this address. The
// kernel loads such a program somewhere else, so the address is only an offset.
bool is_offset_in_program(const std::string& path, std::uint64_t address);

}  // namespace forge_stat::kernel
