#pragma once

#include <string>

namespace forge_stat::inline base {

// Where the kernel's file systems are. Tests point these at fixture folders.
struct Roots {
  std::string sysfs = "/sys";
  std::string procfs = "/proc";
  std::string tracefs;  // Empty: find it, and mount it if need be.
  std::string tables;   // The vendors' tables. Empty: search for them.
};

}  // namespace forge_stat::inline base
