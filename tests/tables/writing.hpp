#pragma once

// The tests make up small tables of their own, since the real ones are not ours to commit.

#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/roots.hpp"
#include "support/temp_folder.hpp"

namespace forge_stat {

inline void write_x86_identity(const TempFolder& folder, int model, int stepping = 4) {
  folder.write("proc/cpuinfo",
               fmt::format("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {}\n"
                           "model name\t: Made up\nstepping\t: {}\n",
                           model, stepping));
}

inline void write_midr(const TempFolder& folder, int cpu, std::string_view midr) {
  folder.write(fmt::format("sys/devices/system/cpu/cpu{}/regs/identification/midr_el1", cpu),
               fmt::format("{}\n", midr));
}

// Makes the machine an Intel CPU whose table is tables/x86/lake, with these entries in all.json.
inline Roots with_x86_table(const TempFolder& folder, Roots roots, std::string_view entries) {
  write_x86_identity(folder, 0x8f);
  folder.write("tables/x86/mapfile.csv", "GenuineIntel-6-8F,v1,lake,core\n");
  folder.write("tables/x86/lake/all.json", entries);
  roots.tables = folder / "tables";
  return roots;
}

inline std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace forge_stat
