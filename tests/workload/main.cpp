// A program whose counts are known beforehand. Its arguments are steps, which it runs in order.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "actions.hpp"

namespace workload {
namespace {

constexpr std::string_view kUsage = R"(usage: workload STEP...
  getppid N     make that system call N times; no other step makes it
  user MS       use that much CPU time, nearly all in user mode
  system MS     use that much CPU time, nearly all in the kernel
  sleep MS
  naps N        make N voluntary context switches
  faults N      touch N fresh pages
  rss MIB       touch that much fresh memory, and keep it
  loop N        run N instructions, plus a constant if N has as many digits (zeros may lead)
  store N       write N times to the 8 bytes at 0x10000000
  say TEXT      print a line at once
  await         wait for a line on standard input, or for its end
  name TEXT     rename this thread
  pin CPU       move this thread to that CPU
  tid           print this thread's id
  usage         print the user and the system nanoseconds of this process and its reaped children
  thread-usage  the same for this thread alone
  control CTL_FD ACK_FD WORD    send a --control command, and wait for its ack
  threads N [ STEP... ]         run the steps in each of N threads, in the background
  children N [ STEP... ]        the same in forked children
  join                          wait for both kinds; the end of the steps does so too
  orphan [ STEP... ]            run the steps in a grandchild that this process never reaps
  repeat N [ STEP... ]
  exit N        end the process at once
  raise SIG     by number or by name, such as TERM)";

// What one thread has started and not yet waited for.
struct Background {
  std::vector<std::thread> threads;
  std::vector<pid_t> children;

  void join() {
    for (std::thread& thread : threads) thread.join();
    for (const pid_t child : children) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    threads.clear();
    children.clear();
  }
};

using Step = std::function<void(Background&)>;
using Steps = std::vector<Step>;

void run(const Steps& steps) {
  Background background;
  for (const Step& step : steps) step(background);
  background.join();
}

pid_t run_in_child(const Steps& steps) {
  const pid_t child = fork();
  check(child >= 0, "fork");
  if (child > 0) return child;
  run(steps);
  _exit(0);
}

Step in_threads(std::uint64_t count, const Steps& steps) {
  return [=](Background& background) {
    for (auto left = count; left > 0; --left)
      background.threads.emplace_back(run, std::cref(steps));
  };
}

Step in_children(std::uint64_t count, const Steps& steps) {
  return [=](Background& background) {
    for (auto left = count; left > 0; --left) background.children.push_back(run_in_child(steps));
  };
}

Step repeated(std::uint64_t count, const Steps& steps) {
  return [=](Background& background) {
    for (auto left = count; left > 0; --left) {
      for (const Step& step : steps) step(background);
    }
  };
}

Step in_orphan(const Steps& steps) {
  return [=](Background&) {
    const pid_t parent = run_in_child({[&](Background&) { run_in_child(steps); }});
    TEMP_FAILURE_RETRY(waitpid(parent, nullptr, 0));
  };
}

template <typename Action>
struct Named {
  std::string_view name;
  Action* action;
};

constexpr auto kCountedSteps = std::to_array<Named<void(std::uint64_t)>>({
    {"getppid", call_getppid},
    {"user", spin_in_user_mode},
    {"system", spin_in_kernel},
    {"sleep", sleep_for},
    {"naps", take_naps},
    {"faults", fault_pages},
    {"rss", keep_resident},
    {"loop", run_instructions},
    {"store", store},
    {"pin", pin_to},
});

constexpr auto kBracketedSteps = std::to_array<Named<Step(std::uint64_t, const Steps&)>>({
    {"threads", in_threads},
    {"children", in_children},
    {"repeat", repeated},
});

template <typename Action, typename... Arguments>
Step calling(Action* action, Arguments... arguments) {
  return [=](Background&) { action(arguments...); };
}

// Spends the same instructions on every digit, which `loop` relies on.
std::uint64_t to_number(std::string_view text) {
  constexpr std::size_t kMaxDigits = 19;
  bool valid = !text.empty() && text.size() <= kMaxDigits;
  std::uint64_t number = 0;
  for (const char digit : text) {
    valid = valid && digit >= '0' && digit <= '9';
    number = number * 10 + (digit - '0');
  }
  if (!valid) fail("'" + std::string(text) + "' is not a number");
  return number;
}

int to_signal(std::string_view text) {
  if (text.starts_with("SIG")) text.remove_prefix(3);
  for (int number = 1; number < NSIG; ++number) {
    const char* name = sigabbrev_np(number);
    if (name != nullptr && text == name) return number;
  }
  return static_cast<int>(to_number(text));
}

class Parser {
 public:
  explicit Parser(std::span<char*> words) : words_(words) {}

  Steps all_steps() {
    Steps steps;
    while (!words_.empty()) steps.push_back(step(word()));
    return steps;
  }

 private:
  std::string_view word() {
    if (words_.empty()) fail("the last step is incomplete");
    const std::string_view first = words_.front();
    words_ = words_.subspan(1);
    return first;
  }

  int small_number() { return static_cast<int>(to_number(word())); }

  Steps bracketed() {
    if (word() != "[") fail("expected '['");
    Steps steps;
    for (auto name = word(); name != "]"; name = word()) steps.push_back(step(name));
    return steps;
  }

  Step step(std::string_view name) {
    for (const auto& known : kCountedSteps) {
      if (name == known.name) return calling(known.action, to_number(word()));
    }
    for (const auto& known : kBracketedSteps) {
      if (name != known.name) continue;
      const std::uint64_t count = to_number(word());
      return known.action(count, bracketed());
    }
    if (name == "orphan") return in_orphan(bracketed());
    if (name == "join") return &Background::join;
    if (name == "say") return calling(say, word());
    if (name == "name") return calling(set_name, word());
    if (name == "await") return calling(await_line);
    if (name == "tid") return calling(print_tid);
    if (name == "usage") return calling(print_usage);
    if (name == "thread-usage") return calling(print_thread_usage);
    if (name == "exit") return calling(_exit, small_number());
    if (name == "raise") return calling(raise_signal, to_signal(word()));
    if (name == "control") {
      const int control_fd = small_number();
      const int ack_fd = small_number();
      return calling(send_control, control_fd, ack_fd, word());
    }
    fail("unknown step '" + std::string(name) + "'\n" + std::string(kUsage));
  }

  std::span<char*> words_;
};

}  // namespace
}  // namespace workload

int main(int argc, char** argv) {
  workload::run(workload::Parser(std::span(argv + 1, argc - 1)).all_steps());
}
