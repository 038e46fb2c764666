#pragma once

#include <string>

#include "base/fd.hpp"

namespace forge_stat::kernel {

// Opens a file that every run will read from its start. Throws Error, also for a pipe.
Fd open_command_input(const std::string& path);

// The writing end of a pipe. A thread reads and drops what is written, until every copy is closed.
Fd open_drained_pipe();

// Whether our standard input is a file or a pipe with something in it.
bool input_is_waiting();

}  // namespace forge_stat::kernel
