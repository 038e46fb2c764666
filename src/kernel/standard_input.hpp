#pragma once

#include <cstdint>

namespace forge_stat::impl {

// Our standard input, which each run of the command inherits as the run before left it.
class StandardInput {
 public:
  StandardInput();

  void mark();

  // Since mark(). A pipe is seen to have been read only if it held something then.
  [[nodiscard]] bool was_read() const;

  // Back to the mark. Fails for a pipe.
  [[nodiscard]] bool rewind() const;

 private:
  [[nodiscard]] std::int64_t position() const;

  bool is_file_ = false;
  bool is_pipe_ = false;
  std::int64_t mark_ = 0;
};

}  // namespace forge_stat::impl
