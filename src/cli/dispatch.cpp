#include "cli/dispatch.hpp"

#include <cerrno>
#include <csignal>

#include "cli/exit_status.hpp"
#include "cli/output.hpp"
#include "cli/stat_command.hpp"
#include "kernel/executable.hpp"

namespace forge_stat::impl {
namespace {

int run_subcommand(std::span<const std::string> words, const Machine& machine) {
  if (!words.empty() && words.front() == "stat") words = words.subspan(1);
  return stat_command(words, machine);
}

int fail(const std::exception& error, int status) {
  (void)signal(SIGPIPE, SIG_IGN);  // The failure may be that nobody reads stderr.
  tell_user(error.what());
  return status;
}

}  // namespace

int dispatch(const std::vector<std::string>& arguments, const Machine& machine) {
  try {
    return run_subcommand(arguments, machine);
  } catch (const LaunchError& error) {
    return fail(error, error.code() == ENOENT ? kNotFound : kNotExecutable);
  } catch (const std::exception& error) {
    return fail(error, kOwnFailure);
  }
}

}  // namespace forge_stat::impl
