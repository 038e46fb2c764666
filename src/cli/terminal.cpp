#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/write.hpp"

namespace forge_stat::cli {

report::Screen screen_of(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return {};
  report::Screen screen{.colour = environment_value("NO_COLOR").empty() &&
                                  environment_value("TERM") != "dumb"};
  if (size.ws_col > 0) screen.columns = size.ws_col;
  return screen;
}

void tell_user(std::string_view message) {
  write_all(STDERR_FILENO, fmt::format("forge-stat: {}\n", message));
}

void tell_gate_failures(const Comparison& comparison) {
  for (const GateResult& gate : comparison.gate_results) {
    if (gate.outcome != GateResult::Outcome::passed)
      tell_user(report::gate_result_text(gate, comparison));
  }
}

bool is_written(const std::function<void()>& write) {
  try {
    write();
    return true;
  } catch (const Error& error) {
    tell_user(error.what());
    return false;
  }
}

void print_to_stdout(std::string_view text) {
  if (const int error = write_all(STDOUT_FILENO, text)) {
    throw system_error("cannot write to standard output", error);
  }
}

}  // namespace forge_stat::cli
