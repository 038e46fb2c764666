#pragma once

#include <cstdint>
#include <string_view>

#include "symbols/frame_rule.hpp"

namespace forge_stat::symbols {

// Reads an ELF file and its debug file with libdw. Code is known by its offset in the file. A
// string that it returns lasts until the next call.
struct DwarfModule {
  static constexpr std::string_view kName = "dwarf";
  struct File;

  // Takes the descriptor. `debug_path` is in libdwfl's syntax. Null if this is no ELF file.
  File* (*open)(int fd, const char* path, const char* debug_path);
  void (*close)(File*);
  // The demangled name, or null.
  const char* (*function)(File*, std::uint64_t offset);
  // The source file in which that function starts, or null.
  const char* (*source)(File*, std::uint64_t offset, std::uint32_t& line);
  FrameRule (*frame_rule)(File*, std::uint64_t offset);
};

}  // namespace forge_stat::symbols
