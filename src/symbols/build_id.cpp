#include "symbols/build_id.hpp"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/format.hpp"

namespace forge_stat::symbols {
namespace {

template <typename Header, typename Segment>
std::string build_id_in_segments(int fd) {
  constexpr std::size_t kMostNoteBytes = 65536;
  constexpr unsigned kMostSegments = 256;
  Header header{};
  if (::pread(fd, &header, sizeof(header), 0) != sizeof(header)) return "";
  for (unsigned index = 0; index < std::min<unsigned>(header.e_phnum, kMostSegments); ++index) {
    Segment segment{};
    const auto at = static_cast<off_t>(header.e_phoff + index * sizeof(segment));
    if (::pread(fd, &segment, sizeof(segment), at) != sizeof(segment)) break;
    if (segment.p_type != PT_NOTE) continue;
    std::string notes(std::min<std::size_t>(segment.p_filesz, kMostNoteBytes), '\0');
    if (::pread(fd, notes.data(), notes.size(), static_cast<off_t>(segment.p_offset)) < 0) break;
    if (std::string id = build_id_in_notes(notes); !id.empty()) return id;
  }
  return "";
}

}  // namespace

std::string build_id_of_file(int fd) {
  char start[EI_NIDENT] = "";
  if (::pread(fd, start, sizeof(start), 0) < 0 || std::memcmp(start, ELFMAG, SELFMAG) != 0)
    return "";
  return start[EI_CLASS] == ELFCLASS32 ? build_id_in_segments<Elf32_Ehdr, Elf32_Phdr>(fd)
                                       : build_id_in_segments<Elf64_Ehdr, Elf64_Phdr>(fd);
}

std::string build_id_in_notes(std::string_view notes) {
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  for (Elf64_Nhdr note{}; notes.size() >= sizeof(note);) {
    std::memcpy(&note, notes.data(), sizeof(note));
    const std::uint64_t content = sizeof(note) + padded(note.n_namesz);
    if (content + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        notes.substr(sizeof(note), 3) == "GNU")
      return std::string(notes.substr(content, note.n_descsz));
    notes.remove_prefix(std::min<std::uint64_t>(notes.size(), content + padded(note.n_descsz)));
  }
  return "";
}

bool same_build_id(std::string_view one, std::string_view other) {
  const auto kept = [](std::string_view id) {
    id = id.substr(0, 20);
    return id.substr(0, id.find_last_not_of('\0') + 1);
  };
  return kept(one) == kept(other);
}

std::string hex_of(std::string_view build_id) {
  std::string text;
  for (const char byte : build_id) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace forge_stat::symbols
