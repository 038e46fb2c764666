#pragma once

#include <cstdint>

namespace forge_stat::kernel {

// Our standard input, which each run of the command inherits as the run before left it.
class StandardInput {
 public:
  StandardInput();

  // Remembers the current position.
  void mark() { mark_ = position(); }

  // Whether it was read since mark(). For a pipe, that shows only if it held data at the mark.
  [[nodiscard]] bool was_read() const { return position() > mark_; }

  // Back to the mark. Fails for a pipe.
  [[nodiscard]] bool rewind() const;

 private:
  [[nodiscard]] std::int64_t position() const;

  bool is_file_ = false;
  bool is_pipe_ = false;
  std::int64_t mark_ = 0;
};

}  // namespace forge_stat::kernel
