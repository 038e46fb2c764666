#include "kernel/workload.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "kernel/procfs.hpp"
#include "kernel/raw_syscall.hpp"
#include "kernel/tree_usage.hpp"

namespace forge_stat::kernel {
namespace {

constexpr std::uint64_t kGraceNs = 2 * kSecond;
constexpr std::size_t kChildStackBytes = 65536;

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
  const bool by_proxy = Reaper::has_other_children();
  for (const std::string& word : program.arguments) shell_and_argv_.push_back(word.c_str());
  shell_and_argv_.push_back(nullptr);

  // AddressSanitizer would take a child in our memory for this thread, and mix up their frames.
  const bool shares_memory = kRawSyscallsPreserveErrno && !measures_max_rss && FORGE_STAT_ASAN == 0;
  void* stack =
      mmap(nullptr, kChildStackBytes, PROT_READ | PROT_WRITE,
           (shares_memory && !by_proxy ? MAP_PRIVATE : MAP_SHARED) | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) throw system_error("cannot prepare the command", errno);
  handoff_.reset(new (static_cast<char*>(stack) + kChildStackBytes - sizeof(Handoff))
                     Handoff{&state, program.path.c_str(), shell_and_argv_.data()});

  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, handoff_->gate.data()) != 0) {
    throw system_error("cannot prepare the command", errno,
                       errno == EMFILE ? "raise the limit with `ulimit -n COUNT`" : "");
  }
  gate_.reset(handoff_->gate[0]);
  const Fd child_gate(handoff_->gate[1]);
  const auto start = [&] {
    return clone(run_child, handoff_.get(), SIGCHLD | (shares_memory ? CLONE_VM : 0),
                 handoff_.get());
  };
  reaper_.emplace(start, handoff_->gate, by_proxy);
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
  if (reaper_->status()) return;
  if (!released_) kill(pid(), SIGKILL);
  try {
    terminate();
  } catch (const Error&) {
    kill(pid(), SIGKILL);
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

std::uint64_t Workload::rss_before_exec() const {
  return exec_ns() ? Usage::from(handoff_->before_exec).max_rss : 0;
}

std::optional<int> Workload::status() const {
  if (reaper_->status() && handoff_->exec_error != 0)
    throw LaunchError(program_.path, handoff_->exec_error);
  return reaper_->status();
}

void Workload::forward(const Interruption& interruption) const {
  if (reaper_->status()) return;
  const bool already_got_it =
      interruption.from_terminal && interruption.signal != SIGHUP && getpgid(pid()) == getpgrp();
  if (already_got_it) return;
  kill(pid(), ProcessState::ignores(interruption.signal) ? SIGTERM : interruption.signal);
}

void Workload::terminate() {
  if (reaper_->status()) return;
  kill(pid(), SIGTERM);
  kill(pid(), SIGCONT);
  const std::uint64_t deadline = monotonic_ns() + kGraceNs;
  while (!ended() && monotonic_ns() < deadline) sleep_ns(kMillisecond / 4);
  if (!ended() && kill(pid(), SIGKILL) == 0) reaper_->wait_until_ended();
  reap();
}

Reading<Usage> Workload::usage(bool detailed) const {
  if (!exec_ns()) return Usage();
  Usage total = reaper_->reaped();
  if (reaper_->any_unreaped()) {
    const Reading<Usage> alive = usage_of_descendants(reaper_->parent(), detailed);
    if (!alive) return alive;
    total += *alive;
  }
  return total.since(Usage::from(handoff_->before_exec));
}

std::vector<std::string> Workload::left_running() const {
  if (!reaper_->any_unreaped()) return {};
  const Procfs procfs("/proc");
  std::vector<pid_t> orphans;
  if (!procfs.list_children(reaper_->parent(), orphans)) return {"?"};
  std::vector<std::string> names;
  for (const pid_t orphan : orphans) {
    const Reading<TaskStat> stat = procfs.thread(orphan);
    if (!stat || !stat->has_finished()) names.push_back(procfs.comm(orphan));
  }
  return names;
}

}  // namespace forge_stat::kernel
