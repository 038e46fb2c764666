#pragma once

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace forge_stat::impl {

// A file that is replaced whole or not at all. "-" is standard output; that, a pipe or a device is
// simply written to.
class AtomicFile {
 public:
  // Throws Error now if it could not be written later. Leaves nothing on disk meanwhile.
  explicit AtomicFile(std::string path);

  void write(std::string_view content);

 private:
  Fd create_beside(std::string& name) const;
  [[noreturn]] void fail(int error) const;

  std::string path_;
  std::string destination_;  // Where a symbolic link leads.
  Fd stream_;
};

}  // namespace forge_stat::impl
