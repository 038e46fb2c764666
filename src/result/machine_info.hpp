#pragma once

#include <cstddef>
#include <string>

namespace forge_stat::inline result {

struct MachineInfo {
  std::string kernel;
  std::string cpu;
  std::size_t cpus = 0;
};

}  // namespace forge_stat::inline result
