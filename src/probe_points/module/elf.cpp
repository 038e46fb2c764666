#include "probe_points/module/elf.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#include <bit>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/module.hpp"

namespace forge_stat::probe_points {
namespace {

constexpr std::size_t kLongestName = 4096;
constexpr std::size_t kMostSegments = 256;
constexpr unsigned kMarkerNote = 3;
constexpr GElf_Versym kHiddenVersion = 0x8000;

struct Unusable {
  const char* problem;
};

void require(bool holds, const char* problem) {
  if (!holds) throw Unusable{problem};
}

// Not mapped, since a file that shrinks meanwhile would then raise SIGBUS.
auto open_elf(int fd) {
  return std::unique_ptr<Elf, int (*)(Elf*)>(elf_begin(fd, ELF_C_READ, nullptr), elf_end);
}

bool runs_here(const GElf_Ehdr& header) {
  const bool little = header.e_ident[EI_DATA] == ELFDATA2LSB;
  if (little != (std::endian::native == std::endian::little)) return false;
#if defined(__x86_64__)
  return header.e_machine == EM_X86_64 || header.e_machine == EM_386;
#elif defined(__aarch64__)
  return header.e_machine == EM_AARCH64;
#else
  return true;
#endif
}

struct ElfSection {
  GElf_Shdr header;
  Elf_Scn* handle;
  std::string_view name;

  [[nodiscard]] Elf_Data* data() const {
    Elf_Data* const bytes = elf_getdata(handle, nullptr);
    require(bytes != nullptr, "it is damaged: a section lies outside the file");
    return bytes;
  }
};

std::vector<ElfSection> sections_of(Elf* elf) {
  std::size_t names = 0;
  require(elf_getshdrstrndx(elf, &names) == 0, "it is damaged: its sections cannot be read");
  std::vector<ElfSection> sections;
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf, each)) != nullptr;) {
    GElf_Shdr header;
    require(gelf_getshdr(each, &header) != nullptr, "it is damaged: its sections cannot be read");
    const char* const name = elf_strptr(elf, names, header.sh_name);
    require(name != nullptr, "it is damaged: a section has no name");
    sections.push_back({header, each, {name, strnlen(name, kLongestName)}});
  }
  return sections;
}

class ElfReader {
 public:
  ElfReader(int fd, ElfModule::Visit visit, void* context)
      : elf_(open_elf(fd)), visit_(visit), context_(context) {
    require(elf_ && gelf_getehdr(elf_.get(), &header_) != nullptr,
            "it is not an ELF file, or its header is damaged");
    require(header_.e_type == ET_EXEC || header_.e_type == ET_DYN,
            "it is neither a program nor a shared library");
    require(runs_here(header_), "it is for another kind of CPU");
    read_segments(fd);
    sections_ = sections_of(elf_.get());
    require(!sections_.empty() || header_.e_shoff == 0, "it is damaged: its end is missing");
    for (const ElfSection& section : sections_) {
      facts.is_go |= section.name == ".go.buildinfo" || section.name == ".gopclntab";
      facts.has_exceptions |= section.name == ".gcc_except_table";
      if (section.name == ".stapsdt.base") marker_base_ = section.header.sh_addr;
    }
  }

  void read_functions() {
    read_symbols(elf_.get(), sections_);
    if (!facts.stripped) return;
    const Fd fd(open(debug_file().c_str(), O_RDONLY | O_CLOEXEC));
    if (const auto debug = open_elf(fd.get())) read_symbols(debug.get(), sections_of(debug.get()));
  }

  void read_markers() {
    for (const std::string_view note : notes(".note.stapsdt", kMarkerNote)) read_marker(note);
  }

  ElfFacts facts;

 private:
  void read_segments(int fd) {
    struct stat about{};
    std::size_t count = 0;
    require(fstat(fd, &about) == 0 && elf_getphdrnum(elf_.get(), &count) == 0 && count > 0 &&
                count <= kMostSegments,
            "it is damaged: its segments cannot be read");
    const auto size = static_cast<std::uint64_t>(about.st_size);
    for (int index = 0; index < static_cast<int>(count); ++index) {
      GElf_Phdr segment;
      require(gelf_getphdr(elf_.get(), index, &segment) != nullptr,
              "it is damaged: its segments cannot be read");
      if (segment.p_type != PT_LOAD || segment.p_filesz == 0) continue;
      require(segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset,
              "it is damaged: a segment lies outside the file");
      segments_.push_back(segment);
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> offset_of(GElf_Addr address, unsigned access) const {
    for (const GElf_Phdr& segment : segments_) {
      if ((segment.p_flags & access) != 0 && address - segment.p_vaddr < segment.p_filesz)
        return address - segment.p_vaddr + segment.p_offset;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<std::string_view> notes(std::string_view name, unsigned type) const {
    std::vector<std::string_view> found;
    for (const ElfSection& section : sections_) {
      if (section.name != name || section.header.sh_type != SHT_NOTE) continue;
      Elf_Data* const data = section.data();
      for (std::size_t at = 0, owner = 0, content = 0; at < data->d_size;) {
        GElf_Nhdr note;
        at = gelf_getnote(data, at, &note, &owner, &content);
        require(at != 0, "it is damaged: a note is cut short");
        if (note.n_type == type)
          found.emplace_back(static_cast<const char*>(data->d_buf) + content, note.n_descsz);
      }
    }
    return found;
  }

  [[nodiscard]] std::string debug_file() const {
    const auto ids = notes(".note.gnu.build-id", NT_GNU_BUILD_ID);
    if (ids.empty() || ids[0].empty()) return "";
    std::string digits;
    for (const char byte : ids[0]) {
      for (const int shift : {4, 0}) digits += "0123456789abcdef"[(byte >> shift) & 15];
    }
    return "/usr/lib/debug/.build-id/" + digits.insert(2, "/") + ".debug";
  }

  void read_symbols(Elf* elf, const std::vector<ElfSection>& sections) {
    Elf_Data* versions = nullptr;
    for (const ElfSection& section : sections) {
      if (section.header.sh_type == SHT_GNU_versym) versions = section.data();
    }
    for (const ElfSection& section : sections) {
      if (section.header.sh_type == SHT_DYNSYM) read_table(elf, section, versions);
      if (section.header.sh_type != SHT_SYMTAB) continue;
      facts.stripped = false;
      read_table(elf, section, nullptr);
    }
  }

  void read_table(Elf* elf, const ElfSection& table, Elf_Data* versions) {
    Elf_Data* const data = table.data();
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      const int type = GELF_ST_TYPE(symbol.st_info);
      if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF) continue;
      const char* const text = elf_strptr(elf, table.header.sh_link, symbol.st_name);
      require(text != nullptr, "it is damaged: a symbol has no name");
      const std::string_view name(text, strnlen(text, kLongestName));
      const auto offset = offset_of(symbol.st_value, PF_X);
      // A name with a version, as in glob@GLIBC_2.27, repeats one of the dynamic table.
      if (!offset || name.empty() || name.size() == kLongestName || name.find('@') != name.npos)
        continue;
      GElf_Versym version = 0;
      if (versions != nullptr) gelf_getversym(versions, index, &version);
      visit_(context_, {.name = name,
                        .offset = *offset,
                        .size = symbol.st_size,
                        .indirect = type == STT_GNU_IFUNC,
                        .old_version = (version & kHiddenVersion) != 0,
                        .starts_program = symbol.st_value == header_.e_entry});
    }
  }

  // Three addresses and three strings.
  void read_marker(std::string_view note) {
    const auto address = [&]() -> GElf_Addr {
      const auto take = [&](auto word) {
        require(note.size() >= sizeof word, "it is damaged: a USDT note is cut short");
        std::memcpy(&word, note.data(), sizeof word);
        note.remove_prefix(sizeof word);
        return word;
      };
      return header_.e_ident[EI_CLASS] == ELFCLASS32 ? take(Elf32_Addr{}) : take(Elf64_Addr{});
    };
    const auto text = [&] {
      const std::string_view taken = note.substr(0, note.find('\0'));
      require(taken.size() < note.size(), "it is damaged: a USDT note is cut short");
      note.remove_prefix(taken.size() + 1);
      return taken;
    };
    const GElf_Addr site = address();
    const GElf_Addr base = address();
    const GElf_Addr semaphore = address();
    ElfPlace place{.provider = text(), .name = text(), .arguments = text()};
    if (site == 0) return;  // The linker dropped its function.
    // A tool that moves the sections of a linked file leaves the notes as they were.
    const GElf_Addr moved = marker_base_ != 0 && base != 0 ? marker_base_ - base : 0;
    const auto offset = offset_of(site + moved, PF_X);
    require(offset && !place.provider.empty(), "it is damaged: a USDT marker is outside its code");
    place.offset = *offset;
    if (semaphore != 0) {
      place.semaphore = offset_of(semaphore + moved, PF_W).value_or(0);
      place.problem = why_unreachable(semaphore + moved, place.semaphore);
    }
    visit_(context_, place);
  }

  // The kernel raises a semaphore in the first writable mapping of its page of the file.
  [[nodiscard]] const char* why_unreachable(GElf_Addr address, std::uint64_t offset) const {
    if (offset == 0) return "its semaphore is not in the file: define it in the section .probes";
    const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    for (const GElf_Phdr& segment : segments_) {
      if ((segment.p_flags & PF_W) == 0 || offset / page < segment.p_offset / page ||
          offset / page > (segment.p_offset + segment.p_filesz - 1) / page)
        continue;
      if (address - segment.p_vaddr == offset - segment.p_offset) break;
      return "its semaphore's page is mapped twice, and the kernel would raise the wrong copy: "
             "link with -Wl,-z,separate-loadable-segments";
    }
    return nullptr;
  }

  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  ElfModule::Visit visit_;
  void* context_;
  GElf_Ehdr header_{};
  std::vector<GElf_Phdr> segments_;
  std::vector<ElfSection> sections_;
  GElf_Addr marker_base_ = 0;
};

ElfFacts read_elf(int fd, bool markers, ElfModule::Visit visit, void* context) {
  elf_version(EV_CURRENT);
  try {
    ElfReader reader(fd, visit, context);
    markers ? reader.read_markers() : reader.read_functions();
    return reader.facts;
  } catch (const Unusable& unusable) {
    return {unusable.problem};
  } catch (const std::bad_alloc&) {
    return {"there is not enough memory to read it"};
  }
}

constexpr ElfModule kElfModule{read_elf};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kElfModule);

}  // namespace forge_stat::probe_points
