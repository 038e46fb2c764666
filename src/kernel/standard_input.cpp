#include "kernel/standard_input.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace forge_stat::kernel {

StandardInput::StandardInput() {
  struct stat about{};
  if (fstat(STDIN_FILENO, &about) != 0) return;
  is_file_ = S_ISREG(about.st_mode);
  is_pipe_ = S_ISFIFO(about.st_mode);
}

std::int64_t StandardInput::position() const {
  if (is_file_) return lseek(STDIN_FILENO, 0, SEEK_CUR);
  int waiting = 0;
  if (is_pipe_) ioctl(STDIN_FILENO, FIONREAD, &waiting);
  return -waiting;
}

bool StandardInput::rewind() const { return is_file_ && lseek(STDIN_FILENO, mark_, SEEK_SET) >= 0; }

}  // namespace forge_stat::kernel
