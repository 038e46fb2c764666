#pragma once

#include <string>

#include "base/fd.hpp"
#include "trace/byte_source.hpp"

namespace forge_stat::trace {

// For a format that cannot be read as a stream: an unnamed file that holds `start`, which must not
// be empty, and then the rest of `source`.
Fd copy_to_temporary_file(std::string start, ByteSource& source);

inline Fd copy_to_temporary_file(ByteSource& source) {
  return copy_to_temporary_file(source.read_up_to(1), source);
}

}  // namespace forge_stat::trace
