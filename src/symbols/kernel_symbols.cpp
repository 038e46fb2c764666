#include "symbols/kernel_symbols.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "symbols/build_id.hpp"

namespace forge_stat::symbols {
namespace {

// Reading all of kallsyms takes a twentieth of a second, and this is near its top.
std::uint64_t start_of_kernel(const Roots& roots) {
  const Fd file(::open((roots.procfs + "/kallsyms").c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  char piece[4096];
  for (ssize_t size = 0; text.size() < 65536 && (size = ::read(file.get(), piece, 4096)) > 0;) {
    const std::size_t at = text.append(piece, static_cast<std::size_t>(size)).find(" _text\n");
    if (at == std::string::npos) continue;
    std::string_view line = std::string_view(text).substr(text.rfind('\n', at) + 1);
    return parse_unsigned(take_word(line), 16).value_or(0);
  }
  return 0;
}

}  // namespace

std::vector<KernelPart> kernel_parts(const Roots& roots) {
  const auto id_in = [&](const std::string& notes) {
    return build_id_in_notes(read_file(roots.sysfs + notes).value_or(""));
  };
  const std::uint64_t start = start_of_kernel(roots);
  std::vector<KernelPart> parts{{"", start, ~start, id_in("/kernel/notes")}};
  const std::string modules = read_file(roots.procfs + "/modules").value_or("");
  for (const std::string_view line : split(modules, '\n')) {
    const auto fields = words(line);
    const std::uint64_t address = fields.size() > 5 ? parse_unsigned(fields[5], 0).value_or(0) : 0;
    if (address == 0) continue;
    parts.push_back({std::string(fields[0]), address, parse_unsigned(fields[1]).value_or(0),
                     id_in(fmt::format("/module/{}/notes/.note.gnu.build-id", fields[0]))});
  }
  // The size of a module includes its data, which may lie elsewhere.
  std::ranges::sort(parts.begin() + 1, parts.end(), {}, &KernelPart::start);
  for (KernelPart& part : parts) {
    const auto next = std::ranges::upper_bound(parts.begin() + 1, parts.end(), part.start, {},
                                               &KernelPart::start);
    if (next != parts.end()) part.size = std::min(part.size, next->start - part.start);
  }
  return parts;
}

KernelSymbols::KernelSymbols(const Roots& roots)
    : text_(read_file(roots.procfs + "/kallsyms").value_or("")) {
  for (std::string_view line : split(text_, '\n')) {
    std::uint64_t address = 0;
    line.remove_prefix(static_cast<std::size_t>(
        std::from_chars(line.data(), line.data() + line.size(), address, 16).ptr - line.data()));
    if (address == 0 || line.size() < 4) continue;
    const std::size_t tab = std::min(line.size(), line.find('\t'));
    const std::string_view module =
        line.size() > tab + 3 ? line.substr(tab + 2, line.size() - tab - 3) : "";
    symbols_.push_back({address, line.substr(3, tab - 3), module, line[1]});
  }
  const auto order = [](const Symbol& each) { return std::pair(each.address, each.name.data()); };
  // The kernel's own come first, and in order.
  const auto rest = std::ranges::is_sorted_until(symbols_, {}, &Symbol::address);
  if (rest != symbols_.end()) std::ranges::sort(symbols_, {}, order);
}

std::uint64_t KernelSymbols::address_of(std::string_view name) const {
  const auto found = std::ranges::find(symbols_, name, &Symbol::name);
  return found != symbols_.end() ? found->address : 0;
}

std::string_view KernelSymbols::name_at(std::uint64_t address, std::string_view module) const {
  const auto next = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (next == symbols_.begin()) return "";
  // Symbols have no sizes here. What follows the last one of the kernel is not part of it.
  if (module.empty() && (next == symbols_.end() || !next->module.empty())) return "";
  // Of several names for one address, perf too shows the last.
  const Symbol& symbol = next[-1];
  const bool is_code = std::string_view("tTwW").find(symbol.type) != std::string_view::npos;
  const bool is_end = symbol.name == "_etext" || symbol.name == "_einittext";
  return is_code && !is_end && symbol.module == module ? symbol.name : "";
}

}  // namespace forge_stat::symbols
