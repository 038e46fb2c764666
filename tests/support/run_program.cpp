#include "support/run_program.hpp"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "support/temp_folder.hpp"

namespace forge_stat {
namespace {

namespace fs = std::filesystem;

// Apart from every status that forge-stat or a shell gives.
constexpr int kCouldNotStart = 120;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("pipe", errno);
    reader.reset(ends[0]);
    writer.reset(ends[1]);
    fchmod(reader.get(), 0666);  // Another user may open it again as /dev/stdout.
  }

  Fd reader;
  Fd writer;
};

Fd non_blocking(Fd fd) {
  fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  return fd;
}

bool anyone_can_run(const fs::path& program) {
  constexpr auto kNeeded = fs::perms::others_exec | fs::perms::others_read;
  for (fs::path path = program; path.has_relative_path(); path = path.parent_path()) {
    if ((fs::status(path).permissions() & kNeeded) != kNeeded) return false;
  }
  return true;
}

void check_in_child(bool worked, const char* what) {
  if (worked) return;
  std::perror(what);
  _exit(kCouldNotStart);
}

// A test runner in the background has SIGINT ignored, and would pass that on.
void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// Takes a copy because exec and putenv want text that is not const.
[[noreturn]] void become(Program program) noexcept {
  reset_signals();
  for (std::string& entry : program.environment) putenv(entry.data());
  if (!program.folder.empty()) check_in_child(chdir(program.folder.c_str()) == 0, "chdir");
  if (program.before_exec) program.before_exec();
  if (const auto& user = program.user) {
    check_in_child(setgroups(0, nullptr) == 0 && setgid(user->gid) == 0 && setuid(user->uid) == 0,
                   "change user");
  }
  std::vector<char*> argv;
  for (std::string& word : program.argv) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  std::perror(argv[0]);
  _exit(kCouldNotStart);
}

}  // namespace

std::optional<User> ordinary_user() {
  return geteuid() == 0 ? std::optional(kNobody) : std::nullopt;
}

std::string sibling_program(std::string_view name) {
  const fs::path original = fs::read_symlink("/proc/self/exe").parent_path() / name;
  if (!fs::exists(original)) throw system_error(original.string(), ENOENT, "Build it first.");
  if (anyone_can_run(original)) return original;

  static const TempFolder copies;
  std::string copy = copies / name;
  if (fs::copy_file(original, copy, fs::copy_options::skip_existing)) chmod(copy.c_str(), 0755);
  return copy;
}

RunningProgram::RunningProgram(const Program& program)
    : name_(join(program.argv, " ")), deadline_(monotonic_ns() + program.deadline_ns) {
  Pipe in;
  Pipe out;
  Pipe err;
  Pipe started;
  pid_ = fork();
  if (pid_ < 0) throw system_error("fork", errno);
  if (pid_ == 0) {
    setpgid(0, 0);
    dup2(in.reader.get(), STDIN_FILENO);
    dup2(out.writer.get(), STDOUT_FILENO);
    dup2(err.writer.get(), STDERR_FILENO);
    become(program);
  }
  setpgid(pid_, pid_);
  pidfd_.reset(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  if (!pidfd_) {
    const int cause = errno;
    reap();
    throw system_error("pidfd_open", cause);
  }
  input_ = non_blocking(std::move(in.writer));
  input_reader_ = std::move(in.reader);
  out_.fd = non_blocking(std::move(out.reader));
  err_.fd = non_blocking(std::move(err.reader));

  // Exec closes this pipe. Before then a signal or an attach would meet the test, not the program.
  started.writer.reset();
  pollfd closed{started.reader.get(), POLLIN, 0};
  poll(&closed, 1, static_cast<int>(program.deadline_ns / kMillisecond));
}

RunningProgram::~RunningProgram() { reap(); }

// Once the child is reaped its number may be someone else's.
void RunningProgram::signal(int number) const {
  if (!wait_status_) kill(pid_, number);
}

void RunningProgram::signal_group(int number) const {
  if (!wait_status_) kill(-pid_, number);
}

void RunningProgram::write_input(std::string_view bytes) {
  unsent_ = bytes;
  while (!unsent_.empty() && !ended_) exchange();
}

Finished RunningProgram::wait() {
  while (!ended_) exchange();
  const int status = reap();
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .out = out_.text,
          .err = err_.text};
}

void RunningProgram::Stream::drain() {
  std::array<char, 65536> buffer;
  // One read takes all that a pipe holds, and a program that never stops cannot keep us here.
  const ssize_t bytes = read(fd.get(), buffer.data(), buffer.size());
  if (bytes > 0) text.append(buffer.data(), bytes);
  if (bytes == 0) fd.reset();
}

// Waits until something happens, then moves whatever bytes can be moved.
void RunningProgram::exchange() {
  const std::uint64_t now = monotonic_ns();
  if (now >= deadline_) {
    signal_group(SIGKILL);
    fail("missed its deadline");
  }
  std::array<pollfd, 4> waits{{{pidfd_.get(), POLLIN, 0},
                               {unsent_.empty() ? -1 : input_.get(), POLLOUT, 0},
                               {out_.fd.get(), POLLIN, 0},
                               {err_.fd.get(), POLLIN, 0}}};
  const timespec remaining = to_timespec(deadline_ - now);
  if (ppoll(waits.data(), waits.size(), &remaining, nullptr) <= 0) return;
  ended_ = waits[0].revents != 0;
  if (waits[1].revents != 0) {
    const ssize_t bytes = write(input_.get(), unsent_.data(), unsent_.size());
    if (bytes > 0) unsent_.erase(0, bytes);
  }
  out_.drain();
  err_.drain();
}

std::string RunningProgram::next_line(Stream& stream) {
  std::size_t end = 0;
  while ((end = stream.text.find('\n', stream.consumed)) == std::string::npos) {
    if (ended_) fail("ended before printing the line that was expected");
    exchange();
  }
  const std::size_t start = std::exchange(stream.consumed, end + 1);
  return stream.text.substr(start, end - start);
}

int RunningProgram::reap() {
  if (!wait_status_) {
    signal_group(SIGKILL);
    signal(SIGKILL);  // It may have left the group.
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    wait_status_ = status;
  }
  return *wait_status_;
}

void RunningProgram::fail(std::string_view what) const {
  throw Error(fmt::format("`{}` {}\nstdout: {}\nstderr: {}", name_, what, out_.text, err_.text));
}

Finished run_program(const Program& program, std::string_view input) {
  RunningProgram running(program);
  running.write_input(input);
  running.close_input();
  return running.wait();
}

}  // namespace forge_stat
