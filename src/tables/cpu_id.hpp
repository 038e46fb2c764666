#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/cpu_set.hpp"
#include "base/roots.hpp"

namespace forge_stat::tables {

enum class Architecture : std::uint8_t { other, x86, arm64 };

// Those that have tables.
inline constexpr std::array kArchitectures{Architecture::x86, Architecture::arm64};

// "x86" or "arm64", as the folders of the tables are called.
std::string_view to_string(Architecture architecture);

// Which model a CPU is.
struct CpuId {
  Architecture architecture = Architecture::other;
  std::string text;  // "GenuineIntel-6-8F-4" or "0x00000000410fd4f0". Empty if nothing tells.

  std::string vendor;  // These three are x86's: "GenuineIntel", 6, 0x8f.
  unsigned family = 0;
  unsigned model = 0;

  std::uint64_t midr = 0;  // arm64's Main ID Register, and two of its fields.
  [[nodiscard]] unsigned implementer() const { return midr >> 24 & 0xff; }
  [[nodiscard]] unsigned part() const { return midr >> 4 & 0xfff; }

  // Reads the form of `text`. Any other form gives Architecture::other.
  static CpuId parse(std::string_view text);

  // Whether a row of mapfile.csv, or the argument of strcmp_cpuid_str(), stands for this CPU.
  // Throws Error if `pattern` makes no sense on this architecture.
  [[nodiscard]] bool matches(std::string_view pattern) const;
};

// PERF_CPUID, or else what the machine says. It needs no table. On arm64 the types of core differ,
// so give the CPUs of a core PMU; with none, it describes the first CPU that is online.
CpuId identify_cpu(const Roots& roots, const CpuSet& cpus = {});

}  // namespace forge_stat::tables
