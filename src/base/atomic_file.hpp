#pragma once

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace forge_stat::inline base {

// The descriptor of standard output or standard error, if the path stands for one, or else -1.
int standard_stream_named(std::string_view path);

// A file that is replaced whole or not at all. "-" is standard output; that, a pipe or a device is
// simply written to.
class AtomicFile {
 public:
  // Throws Error now if it could not be written later. Leaves nothing on disk meanwhile.
  explicit AtomicFile(std::string path);

  void write(std::string_view content);

  // The same in pieces. They go to a draft that has no name, so that nothing is left behind
  // however we end. Only commit() throws.
  void append(std::string_view bytes);
  void commit();

 private:
  [[nodiscard]] std::string hidden_name() const;
  void open_draft();
  int publish();
  [[noreturn]] void fail(int error) const;

  std::string path_;
  std::string destination_;  // Where a symbolic link leads.
  Fd stream_;
  Fd draft_;

  int error_ = 0;
};

}  // namespace forge_stat::inline base
