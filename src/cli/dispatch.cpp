#include <array>
#include <cerrno>
#include <csignal>
#include <new>

#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "kernel/executable.hpp"
#include "result/exit_status.hpp"

namespace forge_stat::cli {
namespace {

struct Subcommand {
  std::string_view name;
  int (*run)(std::span<const std::string> words, const kernel::Machine& machine);
};

// Each also has a usage line in stat's help, which is where shell completion finds them.
constexpr std::array kSubcommands{
    Subcommand{"stat", stat_command},       Subcommand{"compare", compare_command},
    Subcommand{"analyze", analyze_command}, Subcommand{"list", list_command},
    Subcommand{"check", check_command},
};

int run_subcommand(std::span<const std::string> words, const kernel::Machine& machine) {
  for (const auto& [name, run] : kSubcommands) {
    if (!words.empty() && words.front() == name) return run(words.subspan(1), machine);
  }
  return stat_command(words, machine);
}

int fail(const std::exception& error, int status) {
  (void)signal(SIGPIPE, SIG_IGN);  // The failure may be that nobody reads stderr.
  tell_user(error.what());
  return status;
}

}  // namespace

int dispatch(std::span<const std::string> arguments, const kernel::Machine& machine) {
  try {
    return run_subcommand(arguments, machine);
  } catch (const kernel::LaunchError& error) {
    return fail(error, error.code() == ENOENT ? kNotFound : kNotExecutable);
  } catch (const std::bad_alloc&) {
    return fail(Error("out of memory: raise the limit (ulimit -v), or ask for less, such as fewer "
                      "events or a shorter trace"),
                kOwnFailure);
  } catch (const std::exception& error) {
    return fail(error, kOwnFailure);
  }
}

}  // namespace forge_stat::cli
