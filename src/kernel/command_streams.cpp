#include "kernel/command_streams.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>

#include "base/error.hpp"
#include "base/escape.hpp"

namespace forge_stat::kernel {
namespace {

void* drain_pipe(void* number) {
  const Fd pipe(static_cast<int>(reinterpret_cast<std::intptr_t>(number)));
  std::array<char, 65536> block{};
  ssize_t got = 0;
  do {
    got = ::read(pipe.get(), block.data(), block.size());
  } while (got > 0 || (got < 0 && errno == EINTR));
  return nullptr;
}

}  // namespace

Fd open_command_input(const std::string& path) {
  const std::string operation = "cannot read --command-input " + quote(path);
  struct stat about{};
  if (stat(path.c_str(), &about) != 0) throw system_error(operation, errno);
  if (S_ISDIR(about.st_mode)) throw system_error(operation, EISDIR);
  if (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode))
    throw Error(operation + ": only the first run could read a pipe, so save it in a file");
  Fd input(::open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  if (!input) throw system_error(operation, errno);
  return input;
}

Fd open_drained_pipe() {
  constexpr const char* kOperation = "cannot make the pipe of --command-output";
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error(kOperation, errno);
  Fd writing(ends[1]);
  // Signals must reach the main thread's descriptor, so this one starts with all of them blocked.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const int error =
      pthread_create(&thread, nullptr, drain_pipe, reinterpret_cast<void*>(std::intptr_t{ends[0]}));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) {
    ::close(ends[0]);
    throw system_error(kOperation, error);
  }
  pthread_detach(thread);
  return writing;
}

bool input_is_waiting() {
  struct stat about{};
  if (fstat(STDIN_FILENO, &about) != 0) return false;
  if (S_ISREG(about.st_mode)) return about.st_size > lseek(STDIN_FILENO, 0, SEEK_CUR);
  int waiting = 0;
  return S_ISFIFO(about.st_mode) && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0;
}

}  // namespace forge_stat::kernel
