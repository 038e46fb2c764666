#pragma once

#include <string>
#include <vector>

#include "forge_stat/error.hpp"

namespace forge_stat::kernel {

// The command could not be started. code() is ENOENT when there is no such program.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& program, int code);
};

// A command whose program has been found, so that the search is not part of what is measured.
struct Executable {
  std::string path;
  std::vector<std::string> arguments;

  // It is setuid, setgid or unreadable in a way that makes the kernel stop counting at its exec.
  bool stops_counting = false;

  // Searches PATH as execvp would. Throws LaunchError.
  static Executable find(std::vector<std::string> arguments);
};

}  // namespace forge_stat::kernel
