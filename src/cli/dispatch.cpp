#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <new>

#include "cli/prefixes.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "kernel/executable.hpp"
#include "probe_points/placer.hpp"
#include "result/exit_status.hpp"

namespace forge_stat::cli {
namespace {

struct Subcommand {
  std::string_view name;
  int (*run)(std::span<const std::string> words, const kernel::Machine& machine);
  std::vector<std::string> (*spellings)();
};

// Each also has a usage line in stat's help, which is where shell completion finds them.
constexpr std::array kSubcommands{
    Subcommand{"stat", stat_command, stat_spellings},
    Subcommand{"compare", compare_command, compare_spellings},
    Subcommand{"analyze", analyze_command, analyze_spellings},
    Subcommand{"report", report_command, report_spellings},
    Subcommand{"list", list_command, list_spellings},
    Subcommand{"check", check_command, check_spellings},
};

int run_subcommand(std::span<const std::string> words, const kernel::Machine& machine) {
  const auto* const named = words.empty()
                                ? kSubcommands.end()
                                : std::ranges::find(kSubcommands, words.front(), &Subcommand::name);
  const bool is_named = named != kSubcommands.end();
  const Subcommand& used = is_named ? *named : kSubcommands.front();
  try {
    return used.run(words.subspan(is_named ? 1 : 0), machine);
  } catch (const UnknownFlag& unknown) {
    std::vector<std::string> owners;
    for (const Subcommand& other : kSubcommands) {
      if (std::ranges::count(other.spellings(), unknown.spelling()) > 0)
        owners.emplace_back(other.name);
    }
    if (owners.empty()) throw;
    throw Error(unknown.misplaced(used.name, owners));
  }
}

int fail(const std::exception& error, int status) {
  (void)signal(SIGPIPE, SIG_IGN);  // The failure may be that nobody reads stderr.
  tell_user(error.what());
  return status;
}

int run_and_catch(std::span<const std::string> arguments, const kernel::Machine& machine) {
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

}  // namespace

int dispatch(std::span<const std::string> arguments, const kernel::Machine& machine) {
  probe_points::Placer placer;
  const int status = run_and_catch(arguments, machine);
  if (const auto left = placer.remove_all()) tell_user("warning: " + *left);
  return status;
}

}  // namespace forge_stat::cli
