#include "base/write.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>

#include "base/clock.hpp"

namespace forge_stat::inline base {
namespace {

constexpr std::uint64_t kForever = UINT64_MAX;

// How long a reader may stall. Like the signal mask, it belongs to the whole process.
std::uint64_t patience_ns = kForever;
std::uint64_t hurry_from_ns = kForever;

bool stop_is_pending() {
  sigset_t pending;
  sigpending(&pending);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction action{};
    if (sigismember(&pending, signal) != 1 || sigaction(signal, nullptr, &action) != 0) continue;
    // A shell makes its background jobs ignore SIGINT, and scripts still stop them with it.
    if (action.sa_handler != SIG_IGN || signal == SIGINT) return true;
  }
  return false;
}

bool becomes_writable(int fd, int timeout_ms) {
  pollfd writable{fd, POLLOUT, 0};
  return ::poll(&writable, 1, timeout_ms) > 0;
}

// A writable terminal promises no room at all, and O_NONBLOCK would be shared with the command. So
// a timer cuts the write short.
ssize_t write_to_terminal(int fd, std::string_view bytes) {
  struct sigaction wake{};
  struct sigaction usual{};
  wake.sa_handler = [](int) {};
  sigaction(SIGALRM, &wake, &usual);
  const itimerval soon{{0, 20'000}, {0, 20'000}};
  itimerval inherited{};
  setitimer(ITIMER_REAL, &soon, &inherited);
  const ssize_t written = ::write(fd, bytes.data(), bytes.size());
  const int error = errno;
  setitimer(ITIMER_REAL, &inherited, nullptr);
  sigaction(SIGALRM, &usual, nullptr);
  errno = error;
  return written;
}

// A writable pipe has room for PIPE_BUF bytes. Whole lines keep others' output from splitting one.
std::size_t safe_size(int fd, std::string_view bytes) {
  struct stat about{};
  if (bytes.size() <= PIPE_BUF || (fstat(fd, &about) == 0 && S_ISREG(about.st_mode)))
    return bytes.size();
  const std::size_t lines = bytes.rfind('\n', PIPE_BUF - 1) + 1;
  return lines > 0 ? lines : PIPE_BUF;
}

}  // namespace

int write_what_fits(int fd, std::string_view& bytes) {
  if (fd < 0) return EBADF;
  while (!bytes.empty() && becomes_writable(fd, 0)) {
    const ssize_t written = isatty(fd) != 0 ? write_to_terminal(fd, bytes)
                                            : ::write(fd, bytes.data(), safe_size(fd, bytes));
    // EAGAIN: the command may have made a shared stderr non-blocking.
    if (written < 0) return errno == EINTR || errno == EAGAIN ? 0 : errno;
    bytes.remove_prefix(written);
  }
  return 0;
}

int write_all(int fd, std::string_view bytes) {
  constexpr int kCheckEveryMs = 50;
  for (std::uint64_t progress_at = 0;; becomes_writable(fd, kCheckEveryMs)) {
    const std::size_t before = bytes.size();
    if (const int error = write_what_fits(fd, bytes); error != 0 || bytes.empty()) return error;
    if (progress_at == 0 || bytes.size() < before) progress_at = monotonic_ns();
    if (stop_is_pending() || monotonic_ns() >= hurry_from_ns)
      patience_ns = std::min(patience_ns, kSecond);
    if (monotonic_ns() - progress_at >= patience_ns) {
      patience_ns = 0;  // The message about this may go to the same reader.
      return ETIMEDOUT;
    }
  }
}

void hurry_writes(std::uint64_t from_ns) { hurry_from_ns = from_ns; }

}  // namespace forge_stat::inline base
