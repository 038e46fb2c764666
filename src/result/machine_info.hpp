#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace forge_stat::inline result {

// Where a process stands among those that a launcher, such as mpirun or srun, has started.
struct JobPlace {
  std::string host;
  std::optional<std::uint64_t> rank;
  std::optional<std::uint64_t> ranks;  // How many the job has.
  std::string job;                     // The launcher's id for it, if it gives one.
};

struct MachineInfo {
  std::string kernel;
  std::string cpu;
  std::size_t cpus = 0;
  JobPlace place{};
};

}  // namespace forge_stat::inline result
