#pragma once

#include <string>
#include <string_view>

// A build id is held as its bytes, and is empty if there is none.
namespace forge_stat::symbols {

// Reads only an ELF file's program headers and notes, so it needs no module.
std::string build_id_of_file(int fd);
// For the notes of the kernel and its modules, in sysfs.
std::string build_id_in_notes(std::string_view notes);

// perf.data keeps at most 20 bytes of an id, and may pad a shorter one with zeros.
bool same_build_id(std::string_view one, std::string_view other);
std::string hex_of(std::string_view build_id);

}  // namespace forge_stat::symbols
