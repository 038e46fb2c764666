#pragma once

#include <string>
#include <vector>

#include "base/roots.hpp"

namespace forge_stat::kernel {

struct Mount {
  std::string path;
  std::string type;
  std::string options;
};

// Empty where there is no /proc. Throws Error if the table is there but cannot be read.
std::vector<Mount> read_mounts(const Roots& roots);

}  // namespace forge_stat::kernel
