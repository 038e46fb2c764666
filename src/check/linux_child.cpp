#include "check/linux_child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"

namespace forge_stat::check {
namespace {

constexpr const char* kProgram = "/bin/true";
constexpr uid_t kNobody = 65534;
constexpr std::uint64_t kAnswerTimeoutNs = 20 * kSecond;

enum class Action : std::uint8_t { fault, burn, workers, exec, exec_unreadable, exit };

struct Order {
  Action action = Action::exit;
  unsigned pages = 0;
  std::uint64_t amount = 0;  // Nanoseconds, or workers.
};

void reap(pid_t pid) { TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)); }

bool run_workers(const Order& order) {
  for (std::uint64_t i = 0; i < order.amount; ++i) {
    const pid_t worker = fork();
    if (worker < 0) return false;
    if (worker == 0) _exit(touch_pages(order.pages) ? 0 : 1);
    reap(worker);
  }
  return true;
}

// An in-memory copy of kProgram that may not be read, or -1. Root reads anything, so we drop root.
int unreadable_copy() {
  const Fd source(open(kProgram, O_RDONLY | O_CLOEXEC));
  Fd copy(memfd_create("true", MFD_CLOEXEC));
  if (!source || !copy) return -1;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(source.get(), block.data(), block.size())) > 0;) {
    if (write(copy.get(), block.data(), size) != size) return -1;
  }
  if (fchmod(copy.get(), 0111) != 0) return -1;
  if (geteuid() == 0 && setresuid(kNobody, kNobody, kNobody) != 0) return -1;
  return copy.release();
}

// Returns false, with errno, on failure.
bool perform(const Order& order) {
  std::array<char, 5> name{"true"};
  const std::array<char*, 2> arguments{name.data(), nullptr};
  const std::array<char*, 1> environment{nullptr};
  switch (order.action) {
    case Action::fault:
      return touch_pages(order.pages);
    case Action::burn:
      spin(order.amount);
      return true;
    case Action::workers:
      return run_workers(order);
    case Action::exec:
      execve(kProgram, arguments.data(), environment.data());
      return false;
    case Action::exec_unreadable:
      if (const int copy = unreadable_copy(); copy >= 0) {
        fexecve(copy, arguments.data(), environment.data());
      }
      return false;
    case Action::exit:
      _exit(0);
  }
  return false;
}

// Answers each order with an errno. The socket stays open across exec, so that it closes only
// when the child is done, and the child ends if its parent does.
[[noreturn]] void serve(int socket) {
  fcntl(socket, F_SETFD, 0);
  for (Order order; recv(socket, &order, sizeof(order), 0) == sizeof(order);) {
    const int error = perform(order) ? 0 : errno;
    send(socket, &error, sizeof(error), MSG_NOSIGNAL);
  }
  _exit(0);
}

class LinuxChild final : public Child {
 public:
  LinuxChild() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw system_error("cannot make a socket pair", errno);
    }
    socket_.reset(ends[0]);
    const Fd theirs(ends[1]);
    pid_ = fork();
    if (pid_ < 0) throw system_error("cannot start a child", errno);
    if (pid_ == 0) {
      socket_.reset();
      serve(theirs.get());
    }
  }

  ~LinuxChild() override {
    if (gone_) return;
    kill(pid_, SIGKILL);
    reap(pid_);
  }

  [[nodiscard]] pid_t pid() const override { return pid_; }
  void fault(unsigned pages) override { send_and_wait({Action::fault, pages}); }
  void burn(std::uint64_t ns) override { send_and_wait({Action::burn, 0, ns}); }
  void exit() override { send_and_wait({Action::exit}); }

  void exec(Program program) override {
    if (program == Program::unreadable && read_integer("/proc/sys/fs/suid_dumpable") == 1) {
      throw system_error("fs.suid_dumpable is 1, so no program is shielded", ENOTSUP);
    }
    send_and_wait({program == Program::plain ? Action::exec : Action::exec_unreadable});
  }

  void start_workers(unsigned workers, unsigned pages_each) override {
    send_order({Action::workers, pages_each, workers});
  }

  bool working() override {
    pollfd answer{socket_.get(), POLLIN, 0};
    const timespec pause = to_timespec(100 * kMicrosecond);
    if (ppoll(&answer, 1, &pause, nullptr) <= 0) {
      if (monotonic_ns() > deadline_) throw system_error("a child did not answer", ETIMEDOUT);
      return true;
    }
    int error = 0;
    if (recv(socket_.get(), &error, sizeof(error), 0) <= 0) {
      reap(pid_);
      gone_ = true;
    }
    if (error != 0) throw system_error("a child could not do its part", error);
    return false;
  }

 private:
  void send_order(const Order& order) {
    deadline_ = monotonic_ns() + kAnswerTimeoutNs;
    if (send(socket_.get(), &order, sizeof(order), MSG_NOSIGNAL) < 0) {
      throw system_error("cannot reach a child", errno);
    }
  }

  void send_and_wait(const Order& order) {
    send_order(order);
    while (working()) {
    }
  }

  Fd socket_;
  pid_t pid_ = -1;
  bool gone_ = false;
  std::uint64_t deadline_ = 0;
};

}  // namespace

// A sanitizer's shadow memory would fault too.
[[gnu::no_sanitize_address]] bool touch_pages(unsigned pages) noexcept {
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t bytes = pages * page_bytes;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  auto* const first = static_cast<volatile char*>(memory);
  for (std::size_t at = 0; at < bytes; at += page_bytes) first[at] = 1;
  munmap(memory, bytes);
  return true;
}

void spin(std::uint64_t cpu_ns) noexcept {
  const std::uint64_t end = thread_cpu_ns() + cpu_ns;
  do {
    for (int i = 0; i < 10'000; ++i) asm volatile("");
  } while (thread_cpu_ns() < end);
}

std::unique_ptr<Child> start_linux_child() { return std::make_unique<LinuxChild>(); }

}  // namespace forge_stat::check
