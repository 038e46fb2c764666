#include "kernel/reaper.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.hpp"

namespace forge_stat::kernel {

bool Reaper::has_other_children() {
  pid_t ended = 0;
  while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return ended == 0;
}

Reaper::Reaper(const std::function<pid_t()>& start, std::span<const int> ours, bool by_proxy) {
  const auto start_child = [&] {
    state_.child = start();
    state_.error = state_.child < 0 ? errno : 0;
  };
  std::array<int, 2> ends{};
  if (!by_proxy) {
    start_child();
  } else if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    state_.error = errno;
  } else {
    socket_.reset(ends[0]);
    Fd far_end(ends[1]);
    others_orphans_are_not_ours_.emplace();
    const pid_t supervisor = getpid();
    proxy_ = fork();
    if (proxy_ < 0) throw system_error("cannot start the command", errno);
    if (proxy_ == 0) {
      socket_.reset();
      prctl(PR_SET_CHILD_SUBREAPER, 1);
      start_child();
      for (const int fd : ours) ::close(fd);
      be_proxy(far_end, supervisor);
    }
    far_end.reset();
    receive();
  }
  if (state_.error != 0) throw system_error("cannot start the command", state_.error);
}

Reaper::~Reaper() {
  socket_.reset();
  if (proxy_ > 0) TEMP_FAILURE_RETRY(waitpid(proxy_, nullptr, 0));
}

// It collects only on request, so that /proc holds still while the supervisor reads it.
void Reaper::be_proxy(const Fd& socket, pid_t supervisor) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  const Fd signals(signalfd(-1, &all, SFD_NONBLOCK));
  std::array<pollfd, 2> fds{{{socket.get(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
  for (Request request{}; signals; state_.serve(request)) {
    send(socket.get(), &state_, sizeof(state_), MSG_NOSIGNAL);
    do {
      poll(fds.data(), fds.size(), -1);
      signalfd_siginfo info{};
      // Whoever signals the command's parent means the supervisor. A terminal reaches both of us.
      while (::read(signals.get(), &info, sizeof(info)) == sizeof(info)) {
        if (info.ssi_signo == SIGCHLD || info.ssi_code != SI_KERNEL)
          kill(supervisor, static_cast<int>(info.ssi_signo));
      }
    } while (fds[0].revents == 0);
    if (::read(socket.get(), &request, sizeof(request)) != sizeof(request)) break;
  }
  _exit(0);
}

pid_t Reaper::parent() const { return proxy_ > 0 ? proxy_ : getpid(); }

bool Reaper::ended() {
  if (!state_.ended) ask(Request::look);
  return state_.ended;
}

void Reaper::ask(Request request) {
  if (proxy_ < 0) return state_.serve(request);
  send(socket_.get(), &request, sizeof(request), MSG_NOSIGNAL);
  receive();
}

void Reaper::receive() {
  if (TEMP_FAILURE_RETRY(::read(socket_.get(), &state_, sizeof(state_))) == sizeof(state_)) return;
  state_.ended = true;
  state_.status = 0;  // There is nothing left for anyone to wait for.
  throw Error("lost track of the command: the process that waits for it was killed");
}

void Reaper::State::serve(Request request) {
  if (request == Request::reap) {
    pid_t collected = 0;
    while ((collected = collect(-1)) > 0) {
    }
    any_unreaped = collected == 0;
    return;
  }
  const int options = WEXITED | WNOWAIT | (request == Request::look ? WNOHANG : 0);
  while (!ended) {
    siginfo_t info{};
    ended = TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &info, options)) != 0 || info.si_pid == child;
    if (ended || info.si_pid == 0) return;
    collect(info.si_pid);
  }
}

// Returns what wait4 does.
pid_t Reaper::State::collect(pid_t pid) {
  int wait_status = 0;
  rusage usage{};
  pid = wait4(pid, &wait_status, WNOHANG, &usage);
  if (pid <= 0) return pid;
  reaped += Usage::from(usage);
  if (pid == child && !status) {
    ended = true;
    status = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
  }
  return pid;
}

}  // namespace forge_stat::kernel
