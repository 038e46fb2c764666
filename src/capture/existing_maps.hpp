#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

#include "base/roots.hpp"

namespace forge_stat::capture {

// The kernel reports only the code that is mapped from now on. This makes the records, of the event
// `id`, for what is there already.
class ExistingMaps {
 public:
  ExistingMaps(const Roots& roots, std::uint64_t id) : roots_(roots), id_(id) {}

  [[nodiscard]] std::string of_kernel() const;
  // Empty if the process may not be inspected.
  std::string of_process(pid_t pid);

 private:
  const Roots& roots_;
  std::uint64_t id_;
  std::map<std::string, std::string> build_ids_;  // By device, inode and path.
};

}  // namespace forge_stat::capture
