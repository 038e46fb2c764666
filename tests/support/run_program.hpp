#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/fd.hpp"

namespace forge_stat {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
};

inline constexpr User kNobody{65534, 65534};

// A user without privilege, for Program::user: nobody if we are root, and otherwise ourselves.
std::optional<User> ordinary_user();

// The path of a program in the test's own folder, or of a copy if not every user can reach that.
std::string sibling_program(std::string_view name);

struct Program {
  std::vector<std::string> argv;  // The first is looked up on PATH.
  std::optional<User> user;
  std::vector<std::string> environment;  // "NAME=value" adds to ours, and "NAME" takes away.
  std::string folder;                    // The working directory. Empty: ours.
  std::function<void()> before_exec;     // Runs in the child, before it changes user.
  std::uint64_t deadline_ns = 60 * kSecond;
};

struct Finished {
  int status = -1;  // -1 if a signal ended it, so that dying is never taken for exiting with 128+N.
  int signal = 0;
  std::string out;  // All of it, with the lines that were read while it ran.
  std::string err;
};

// A child in a process group of its own, with default signal handling and pipes as its standard
// streams. The group is killed when the child has ended, or at the latest by the destructor.
// Calls that block throw Error at the deadline.
class RunningProgram {
 public:
  explicit RunningProgram(const Program& program);
  RunningProgram(const RunningProgram&) = delete;
  RunningProgram& operator=(const RunningProgram&) = delete;
  ~RunningProgram();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  void signal_group(int number) const;  // As a terminal does for Ctrl-C.

  void write_input(std::string_view bytes);
  void close_input() { input_.reset(); }

  // The next line, without its newline. These throw if the program ends first.
  std::string read_line() { return next_line(out_); }
  std::string read_error_line() { return next_line(err_); }

  // Leaves the input open.
  Finished wait();

 private:
  struct Stream {
    Fd fd;
    std::string text;
    std::size_t consumed = 0;

    void drain();
  };

  void exchange();
  std::string next_line(Stream& stream);
  int reap();
  [[noreturn]] void fail(std::string_view what) const;

  std::string name_;
  std::uint64_t deadline_;
  pid_t pid_ = -1;
  Fd pidfd_;
  bool ended_ = false;
  std::optional<int> wait_status_;
  Fd input_;
  Fd input_reader_;  // Held so that writing to a program that has ended raises no SIGPIPE.
  std::string unsent_;
  Stream out_;
  Stream err_;
};

// Runs a program to its end, with `input` as all of its standard input.
Finished run_program(const Program& program, std::string_view input = {});

}  // namespace forge_stat
