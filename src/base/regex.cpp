#include "base/regex.hpp"

#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/error.hpp"

namespace forge_stat::inline base {
namespace {

constexpr int kRegexFlags = REG_EXTENDED | REG_NOSUB;

// With one, it is the matching that can take for ever.
bool has_back_reference(const std::string& pattern) {
  for (std::size_t at = 0; (at = pattern.find('\\', at)) != pattern.npos; at += 2) {
    if (pattern[at + 1] >= '1' && pattern[at + 1] <= '9') return true;
  }
  return false;
}

bool compiles_quickly(const std::string& pattern) {
  const pid_t child = fork();
  if (child < 0) throw system_error("cannot try a regular expression", errno);
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);  // Deep brackets overflow the stack.
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    static_cast<void>(signal(SIGPROF, SIG_DFL));
    const itimerval cpu_time{{}, {0, 100'000}};
    setitimer(ITIMER_PROF, &cpu_time, nullptr);
    regex_t compiled;
    _exit(regcomp(&compiled, pattern.c_str(), kRegexFlags));
  }
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status == 0;
}

}  // namespace

std::optional<Regex> Regex::compile(const std::string& pattern) {
  auto compiled = std::make_unique<regex_t>();
  if (has_back_reference(pattern) || !compiles_quickly(pattern) ||
      regcomp(compiled.get(), pattern.c_str(), kRegexFlags) != 0) {
    return std::nullopt;
  }
  Regex regex;
  regex.compiled_.reset(compiled.release(), [](regex_t* done) {
    regfree(done);
    delete done;
  });
  return regex;
}

bool Regex::matches(const std::string& text) const {
  return regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace forge_stat::inline base
