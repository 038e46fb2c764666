#include "kernel/process_state.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <cerrno>

#include "base/error.hpp"
#include "kernel/raw_syscall.hpp"

namespace forge_stat::kernel {

ProcessState::ProcessState() {
  // If a standard descriptor is closed, no file of ours may take its number and be written to.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) stdio_placeholders_[fd].reset(::open("/", O_PATH | O_CLOEXEC));
  }

  getrlimit(RLIMIT_NOFILE, &descriptors_);
  const rlimit raised{descriptors_.rlim_max, descriptors_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);

  // With SIGCHLD ignored there would be no exit status and no times to wait for.
  struct sigaction by_default{};
  by_default.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &by_default, &on_child_);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  // SIGPIPE and SIGXFSZ are here so that a failed write is an error that we can report.
  sigemptyset(&handled_);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ}) {
    sigaddset(&handled_, signal);
  }
  signals_.reset(signalfd(-1, &handled_, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw system_error("cannot watch for signals", errno);
  sigprocmask(SIG_BLOCK, nullptr, &mask_);
}

void ProcessState::hold_signals() { sigprocmask(SIG_BLOCK, &handled_, nullptr); }

ProcessState::~ProcessState() {
  while (take_interruption()) {
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  restore();
}

void ProcessState::detach_children(bool keep_output) {
  null_device_.reset(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null_device_) throw system_error("cannot open /dev/null", errno);
  detached_streams_ = keep_output ? 1 : 3;
}

void ProcessState::hand_to_child() const noexcept {
  restore();
  for (long stream = 0; stream < detached_streams_; ++stream) {
    const Fd& source = given_[stream] ? given_[stream] : null_device_;
    raw_syscall(SYS_dup3, long{source.get()}, stream, 0L);
  }
}

void ProcessState::restore() const noexcept {
  setrlimit(RLIMIT_NOFILE, &descriptors_);
  sigaction(SIGCHLD, &on_child_, nullptr);
  sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

std::optional<Interruption> ProcessState::take_interruption() {
  signalfd_siginfo info{};
  while (::read(signals_.get(), &info, sizeof(info)) == sizeof(info)) {
    const Interruption next{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
    if (next.signal == SIGCHLD || next.signal == SIGPIPE || next.signal == SIGXFSZ) continue;
    // Scripts stop a background run with `kill -INT`, although the shell made it ignore SIGINT.
    const bool sent_to_stop_us = next.signal == SIGINT && !next.from_terminal;
    if (sent_to_stop_us || !ignores(next.signal)) return next;
  }
  return std::nullopt;
}

bool ProcessState::ignores(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

SubreaperPause::SubreaperPause() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

SubreaperPause::~SubreaperPause() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

}  // namespace forge_stat::kernel
