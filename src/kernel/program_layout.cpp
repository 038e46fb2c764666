#include "kernel/program_layout.hpp"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <cstring>

#include "base/fd.hpp"

namespace forge_stat::kernel {

bool is_offset_in_program(const std::string& path, std::uint64_t address) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto read_at = [&](std::uint64_t offset, auto& into) {
    return pread(file.get(), &into, sizeof(into), static_cast<off_t>(offset)) == sizeof(into);
  };
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  if (!read_at(0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_type != ET_DYN || header.e_phentsize != sizeof(segment)) {
    return false;
  }
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    if (!read_at(header.e_phoff + i * sizeof(segment), segment)) break;
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz) return true;
  }
  return false;
}

}  // namespace forge_stat::kernel
