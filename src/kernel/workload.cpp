#include "kernel/workload.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "kernel/raw_syscall.hpp"

namespace forge_stat::kernel {
namespace {

constexpr std::uint64_t kGraceNs = 2 * kSecond;
constexpr std::size_t kChildStackBytes = 65536;

bool has_children() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

std::vector<pid_t> own_descendants() {
  std::vector<pid_t> found;
  if (!has_children()) return found;
  const Procfs procfs("/proc");
  procfs.list_children(getpid(), found);
  for (std::size_t i = 0; i < found.size(); ++i) procfs.list_children(found[i], found);
  return found;
}

Usage usage_of_threads(const Procfs& procfs, pid_t pid) {
  Usage usage{.max_rss = procfs.status(pid, "VmHWM").value_or(0) * 1024};
  std::vector<pid_t> threads;
  procfs.list_threads(pid, threads);
  for (const pid_t tid : threads) usage.switches += procfs.switches(tid).value_or(0);
  return usage;
}

// Parents are read before their children. A child reaped in between is then missed until the next
// reading, rather than counted twice for good.
Usage usage_of_trees(const Procfs& procfs, std::vector<pid_t> pending, bool detailed) {
  Usage total;
  while (!pending.empty()) {
    const pid_t pid = pending.back();
    pending.pop_back();
    const auto stat = procfs.process(pid);
    if (!stat) continue;
    total += stat->with_reaped();
    if (detailed) total += usage_of_threads(procfs, pid);
    procfs.list_children(pid, pending);
  }
  return total;
}

}  // namespace

// Shared with the child, which can then report without waking us. It lies above the child's stack.
struct alignas(16) Workload::Handoff {
  const ProcessState* state = nullptr;
  const char* path = nullptr;
  const char** shell_and_argv = nullptr;
  std::array<int, 2> gate{};

  rusage before_exec{};
  std::atomic<std::uint64_t> exec_ns{0};  // Stored last: it publishes before_exec.
  std::atomic<int> exec_error{0};
};

void Workload::Unmap::operator()(Handoff* handoff) const {
  munmap(reinterpret_cast<char*>(handoff + 1) - kChildStackBytes, kChildStackBytes);
}

Workload::Workload(const Executable& program, const ProcessState& state, bool measures_max_rss)
    : program_(program), shell_and_argv_{"/bin/sh"} {
  earlier_descendants_ = own_descendants();
  for (const std::string& word : program.arguments) shell_and_argv_.push_back(word.c_str());
  shell_and_argv_.push_back(nullptr);

  // AddressSanitizer would take a child in our memory for this thread, and mix up their frames.
  const bool shares_memory = kRawSyscallsPreserveErrno && !measures_max_rss && FORGE_STAT_ASAN == 0;
  void* stack = mmap(nullptr, kChildStackBytes, PROT_READ | PROT_WRITE,
                     (shares_memory ? MAP_PRIVATE : MAP_SHARED) | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) throw system_error("cannot prepare the command", errno);
  handoff_.reset(new (static_cast<char*>(stack) + kChildStackBytes - sizeof(Handoff))
                     Handoff{&state, program.path.c_str(), shell_and_argv_.data()});

  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, handoff_->gate.data()) != 0) {
    throw system_error("cannot prepare the command", errno,
                       errno == EMFILE ? "raise the limit with `ulimit -n COUNT`" : "");
  }
  gate_.reset(handoff_->gate[0]);
  const Fd child_gate(handoff_->gate[1]);
  pid_ = clone(run_child, handoff_.get(), SIGCHLD | (shares_memory ? CLONE_VM : 0), handoff_.get());
  if (pid_ < 0) throw system_error("cannot start the command", errno);
}

// This may run beside us in our own memory, errno included. So it allocates nothing, and whatever
// can fail is a raw system call.
int Workload::run_child(void* handoff) {
  Handoff& shared = *static_cast<Handoff*>(handoff);
  ::close(shared.gate[0]);
  char go = 0;
  if (raw_syscall(SYS_read, long{shared.gate[1]}, &go, sizeof(go)) != 1) return 0;
  shared.state->hand_to_child();
  getrusage(RUSAGE_SELF, &shared.before_exec);
  shared.exec_ns = monotonic_ns();
  const char** words = shared.shell_and_argv;
  long failure = raw_syscall(SYS_execve, shared.path, words + 1, environ);
  if (failure == -ENOEXEC) {  // A script with no #! line, which execvp too would give to the shell.
    words[1] = shared.path;
    failure = raw_syscall(SYS_execve, words[0], words, environ);
  }
  shared.exec_error = static_cast<int>(-failure);
  return 127;
}

Workload::~Workload() {
  if (status_) return;
  if (released_) {
    terminate();
  } else {
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }
}

void Workload::release() {
  released_ = true;
  send(gate_.get(), "!", 1, MSG_NOSIGNAL);
}

void Workload::wait_for_exec() {
  char nothing = 0;
  TEMP_FAILURE_RETRY(::read(gate_.get(), &nothing, 1));
}

std::optional<std::uint64_t> Workload::exec_ns() const {
  const std::uint64_t moment = handoff_->exec_ns;
  return moment != 0 ? std::optional(moment) : std::nullopt;
}

bool Workload::ended() {
  while (!status_) {
    siginfo_t info{};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == pid_) break;
    if (info.si_pid == 0) return false;
    collect(info.si_pid);
  }
  return true;
}

bool Workload::collect(pid_t pid) {
  int wait_status = 0;
  rusage usage{};
  pid = wait4(pid, &wait_status, WNOHANG, &usage);
  if (pid <= 0) return false;
  if (std::erase(earlier_descendants_, pid) == 0) reaped_ += Usage::from(usage);
  if (pid == pid_ && !status_) {
    status_ = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
  }
  return true;
}

void Workload::reap() {
  while (collect(-1)) {
  }
}

std::optional<int> Workload::status() const {
  if (status_ && handoff_->exec_error != 0) throw LaunchError(program_.path, handoff_->exec_error);
  return status_;
}

void Workload::forward(const Interruption& interruption) const {
  if (status_) return;
  const bool already_got_it =
      interruption.from_terminal && interruption.signal != SIGHUP && getpgid(pid_) == getpgrp();
  if (already_got_it) return;
  kill(pid_, ProcessState::ignores(interruption.signal) ? SIGTERM : interruption.signal);
}

void Workload::terminate() {
  if (status_) return;
  kill(pid_, SIGTERM);
  kill(pid_, SIGCONT);
  const std::uint64_t deadline = monotonic_ns() + kGraceNs;
  while (!ended() && monotonic_ns() < deadline) sleep_ns(kMillisecond / 4);
  if (!ended() && kill(pid_, SIGKILL) == 0) {
    siginfo_t info{};
    TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT));
  }
  reap();
}

Usage Workload::usage(bool detailed) const {
  if (!exec_ns()) return {};
  Usage total = reaped_;
  if (has_children()) {
    const Procfs procfs("/proc");
    std::vector<pid_t> children;
    procfs.list_children(getpid(), children);
    for (const pid_t earlier : earlier_descendants_) std::erase(children, earlier);
    total += usage_of_trees(procfs, std::move(children), detailed);
  }
  return total.since(Usage::from(handoff_->before_exec));
}

}  // namespace forge_stat::kernel
