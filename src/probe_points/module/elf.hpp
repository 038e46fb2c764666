#pragma once

#include <cstdint>
#include <string_view>

namespace forge_stat::probe_points {

// A function's first instruction, or one site of a USDT marker. The views last for one call.
struct ElfPlace {
  std::string_view provider;  // Empty for a function.
  std::string_view name;
  std::string_view arguments;
  std::uint64_t offset = 0;       // In the file.
  std::uint64_t size = 0;         // Of a function.
  std::uint64_t semaphore = 0;    // Its offset, or 0 for none.
  const char* problem = nullptr;  // Why the kernel cannot raise that semaphore.
  bool indirect = false;          // An IFUNC: this code only chooses the implementation.
  bool old_version = false;       // Kept for programs that were linked with an earlier library.
  bool starts_program = false;
};

struct ElfFacts {
  const char* problem = nullptr;  // Why the file cannot be used.
  bool stripped = true;
  bool is_go = false;
  bool has_exceptions = false;
};

struct ElfModule {
  static constexpr std::string_view kName = "elf";
  using Visit = void (*)(void* context, const ElfPlace& place) noexcept;

  // Visits the markers, or else the functions. A function may come more than once.
  ElfFacts (*read)(int fd, bool markers, Visit visit, void* context);
};

}  // namespace forge_stat::probe_points
