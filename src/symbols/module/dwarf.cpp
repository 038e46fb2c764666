#include "symbols/module/dwarf.hpp"

#include <dwarf.h>
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/module.hpp"
#include "symbols/module/frame_rules.hpp"

namespace forge_stat::symbols {
namespace {

struct Function {
  Dwarf_Addr start;
  Dwarf_Addr end;
  const char* name;
  int binding = STB_LOCAL;
  bool sized = true;

  // Of several names for one address, the least is the one that people call it by.
  [[nodiscard]] auto rank() const {
    const char* version = std::strchr(name, '@');
    const bool obsolete = version != nullptr && version[1] != '@';  // As cfree is beside free.
    return std::make_tuple(start, !sized, obsolete, binding == STB_WEAK, binding != STB_GLOBAL,
                           std::strspn(name, "_"), ~std::strcspn(name, "@"), name);
  }
};

struct Unit {
  Dwarf_Addr start;
  Dwarf_Addr end;
  Dwarf_Die entry;
};

// They are sorted by their starts.
template <typename Range>
const Range* covering(const std::vector<Range>& ranges, Dwarf_Addr address) {
  const auto next = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  return next != ranges.begin() && address < next[-1].end ? &next[-1] : nullptr;
}

std::string demangled(std::string name) {
  name.resize(std::min(name.size(), name.find('@')));  // The symbol's version.
  // Rust's older names are valid C++ names too.
  char* plain = rust_demangle(name.c_str(), DMGL_NO_OPTS);
  if (plain == nullptr)
    plain = cplus_demangle_v3(name.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
  if (plain != nullptr) name = plain;
  std::free(plain);
  return name;
}

// Left to itself, libdw also takes NAME.debug, though nothing shows that it is of the same build.
int find_debug_file(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                    const char* file, const char* link, GElf_Word checksum, char** found) {
  const unsigned char* build_id = nullptr;
  GElf_Addr address = 0;
  if (link == nullptr && dwfl_module_build_id(module, &build_id, &address) <= 0) return -1;
  return dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, found);
}

}  // namespace

struct DwarfModule::File {
  std::string debug_path;
  char* debug_path_pointer = debug_path.data();
  Dwfl_Callbacks callbacks{nullptr, find_debug_file, dwfl_offline_section_address,
                           &debug_path_pointer};
  Dwfl* session = dwfl_begin(&callbacks);
  Dwfl_Module* module = nullptr;
  Elf* elf = nullptr;
  Dwarf_Addr bias = 0;
  std::vector<GElf_Phdr> segments;
  std::optional<std::vector<Function>> functions;
  std::optional<std::vector<Unit>> units;
  Dwarf_Addr dwarf_bias = 0;
  std::string text;

  [[nodiscard]] std::optional<Dwarf_Addr> address_of(std::uint64_t offset) const {
    for (const GElf_Phdr& segment : segments) {
      if (offset >= segment.p_offset && offset - segment.p_offset < segment.p_filesz)
        return offset - segment.p_offset + segment.p_vaddr + bias;
    }
    return std::nullopt;
  }

  const Function* function_at(std::uint64_t offset) {
    if (!functions) read_functions();
    const auto address = address_of(offset);
    return address ? covering(*functions, *address) : nullptr;
  }

  // libdw's own look-up goes through all the symbols each time.
  void read_functions() {
    std::vector<Function>& all = functions.emplace();
    bool has_locals = false;
    for (int index = 1, count = dwfl_module_getsymtab(module); index < count; ++index) {
      GElf_Sym symbol;
      GElf_Addr start = 0;
      GElf_Word section = 0;
      Elf* owner = nullptr;
      Dwarf_Addr owner_bias = 0;
      const char* name =
          dwfl_module_getsym_info(module, index, &symbol, &start, &section, &owner, &owner_bias);
      GElf_Shdr header;
      // Names with a dollar mark code and data on Arm.
      if (name == nullptr || *name == '\0' || *name == '$' || section == SHN_UNDEF ||
          gelf_getshdr(elf_getscn(owner, section), &header) == nullptr ||
          (header.sh_flags & SHF_EXECINSTR) == 0)
        continue;
      const bool sized = symbol.st_size != 0;
      const int binding = GELF_ST_BIND(symbol.st_info);
      has_locals = has_locals || binding == STB_LOCAL;
      all.push_back({start,
                     sized ? start + symbol.st_size : header.sh_addr + header.sh_size + owner_bias,
                     name, binding, sized});
    }
    add_linkage_tables(all);
    std::ranges::sort(all, {}, &Function::rank);
    // A label without a size reaches to the next symbol, unless stripping may have removed that.
    std::vector<Function> kept;
    for (const Function& each : all) {
      const bool inside = !kept.empty() && kept.back().sized && each.start < kept.back().end;
      if (!kept.empty() && each.start == kept.back().start) continue;
      if (each.sized || (has_locals && !inside)) kept.push_back(each);
    }
    all = std::move(kept);
  }

  void add_linkage_tables(std::vector<Function>& all) const {
    std::size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0) return;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
      GElf_Shdr header;
      const char* name = gelf_getshdr(section, &header) != nullptr
                             ? elf_strptr(elf, names, header.sh_name)
                             : nullptr;
      if (name != nullptr && std::string_view(name).starts_with(".plt"))
        all.push_back({header.sh_addr + bias, header.sh_addr + header.sh_size + bias, "[plt]"});
    }
  }

  // libdw's own look-up needs .debug_aranges, which Clang does not write.
  void read_units() {
    units.emplace();
    Dwarf* dwarf = dwfl_module_getdwarf(module, &dwarf_bias);
    Dwarf_CU* unit = nullptr;
    Dwarf_Die entry;
    while (dwarf != nullptr &&
           dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
      Dwarf_Addr base = 0, start = 0, end = 0;
      for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
        if (start != 0 && start < end) units->push_back({start, end, entry});
      }
    }
    std::ranges::sort(*units, {}, &Unit::start);
  }

  const char* source_at(Dwarf_Addr address, std::uint32_t& line) {
    if (!units) read_units();
    address -= dwarf_bias;
    const Unit* unit = covering(*units, address);
    if (unit == nullptr) return nullptr;
    Dwarf_Die entry = unit->entry;
    Dwarf_Lines* rows = nullptr;
    std::size_t count = 0;
    if (dwarf_getsrclines(&entry, &rows, &count) != 0) return nullptr;
    const auto address_in = [&](std::size_t row) {
      Dwarf_Addr found = 0;
      dwarf_lineaddr(dwarf_onesrcline(rows, row), &found);
      return found;
    };
    std::size_t row = 0;
    for (std::size_t end = count; row < end;) {
      const std::size_t middle = row + (end - row) / 2;
      address_in(middle) < address ? row = middle + 1 : end = middle;
    }
    // Later rows of the same address belong to what was inlined there.
    for (; row < count && address_in(row) == address; ++row) {
      Dwarf_Line* found = dwarf_onesrcline(rows, row);
      bool ends = false;
      int number = 0;
      const char* name = dwarf_linesrc(found, nullptr, nullptr);
      dwarf_lineendsequence(found, &ends);
      if (ends || name == nullptr || dwarf_lineno(found, &number) != 0 || number <= 0) continue;
      line = static_cast<std::uint32_t>(number);
      Dwarf_Attribute attribute;
      const char* folder = dwarf_formstring(dwarf_attr(&entry, DW_AT_comp_dir, &attribute));
      text = *name != '/' && folder != nullptr && *folder == '/' ? std::string(folder) + '/' : "";
      return (text += name).c_str();
    }
    return nullptr;
  }
};

namespace {

using File = DwarfModule::File;

void close_file(File* file) {
  dwfl_end(file->session);
  delete file;
}

File* open_file(int fd, const char* path, const char* debug_path) {
  auto* file = new File{debug_path};
  file->module = dwfl_report_elf(file->session, path, path, fd, 0, true);
  if (file->module == nullptr) ::close(fd);
  dwfl_report_end(file->session, nullptr, nullptr);
  if (file->module != nullptr) file->elf = dwfl_module_getelf(file->module, &file->bias);
  std::size_t count = 0;
  if (file->elf == nullptr || elf_getphdrnum(file->elf, &count) != 0) {
    close_file(file);
    return nullptr;
  }
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(file->elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD) file->segments.push_back(segment);
  }
  return file;
}

const char* name_at(File* file, std::uint64_t offset) {
  const Function* function = file->function_at(offset);
  if (function == nullptr) return nullptr;
  return (file->text = demangled(function->name)).c_str();
}

const char* source_of(File* file, std::uint64_t offset, std::uint32_t& line) {
  const Function* function = file->function_at(offset);
  return function != nullptr ? file->source_at(function->start, line) : nullptr;
}

FrameRule rule_at(File* file, std::uint64_t offset) {
  const auto address = file->address_of(offset);
  return address ? frame_rule_at(file->module, *address) : FrameRule();
}

constexpr DwarfModule kDwarfModule{open_file, close_file, name_at, source_of, rule_at};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kDwarfModule);

}  // namespace forge_stat::symbols
