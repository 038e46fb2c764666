#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/roots.hpp"

namespace forge_stat::symbols {

// The running kernel itself, or one of its modules.
struct KernelPart {
  std::string module;  // Empty for the kernel itself.
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::string build_id;
};

// The kernel comes first, from its symbol _text on. Its start is 0 if addresses are hidden from us.
std::vector<KernelPart> kernel_parts(const Roots& roots);

// The functions of /proc/kallsyms.
class KernelSymbols {
 public:
  explicit KernelSymbols(const Roots& roots);
  KernelSymbols(const KernelSymbols&) = delete;
  KernelSymbols& operator=(const KernelSymbols&) = delete;

  [[nodiscard]] bool hidden() const { return symbols_.empty(); }
  // Of one of the kernel's own symbols, or 0.
  [[nodiscard]] std::uint64_t address_of(std::string_view name) const;
  // Empty unless the address is in a function of that module, or of the kernel itself.
  [[nodiscard]] std::string_view name_at(std::uint64_t address, std::string_view module) const;

 private:
  struct Symbol {
    std::uint64_t address;
    std::string_view name;
    std::string_view module;
    char type;
  };

  std::string text_;
  std::vector<Symbol> symbols_;
};

}  // namespace forge_stat::symbols
