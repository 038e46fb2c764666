#pragma once

#include <cstddef>
#include <string>

namespace forge_stat::impl {

struct MachineInfo {
  std::string kernel;
  std::string cpu;
  std::size_t cpus = 0;
};

}  // namespace forge_stat::impl
