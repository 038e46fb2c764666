#include "cli/contest.hpp"

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "cli/exit_status.hpp"
#include "cli/progress_line.hpp"
#include "compare/rounds.hpp"

namespace forge_stat::impl {
namespace {

class Contest {
 public:
  Contest(const CompareOptions& options, Runner& runner, std::vector<Command>& commands)
      : options_(options),
        runner_(runner),
        commands_(commands),
        progress_(!options.stat.output.quiet && !options.show_output, 0) {}

  std::optional<Upset> hold() {
    const std::uint64_t warmups = options_.stat.repeat.warmups;
    for (std::uint64_t round = 0; round < warmups && !upset_; ++round) warm_up(round);
    const std::uint64_t start = monotonic_ns();
    // 0 while there is no telling.
    std::uint64_t planned = options_.budget_ns ? 0 : options_.stat.repeat.runs;
    for (std::uint64_t round = 0; (planned == 0 || round < planned) && !upset_; ++round) {
      measure(round, planned);
      if (options_.budget_ns) {
        planned = rounds_within(*options_.budget_ns, round + 1, monotonic_ns() - start);
      }
    }
    return upset_;
  }

 private:
  void warm_up(std::uint64_t round) {
    for (std::size_t turn = 0; turn < commands_.size() && !upset_; ++turn) {
      const std::size_t command = command_at(round, turn, commands_.size());
      progress_.update(-1,
                       fmt::format("warm-up {} of {}", round + 1, options_.stat.repeat.warmups));
      check(runner_.warm_up(commands_[command], nullptr), command, "warm-up run", round);
    }
  }

  void measure(std::uint64_t round, std::uint64_t planned) {
    std::vector<std::optional<RunOutcome>> runs(commands_.size());
    for (std::size_t turn = 0; turn < commands_.size() && !upset_; ++turn) {
      const std::size_t command = command_at(round, turn, commands_.size());
      show_progress(round, turn, planned);
      Attempt attempt = runner_.run(commands_[command], {});
      check(attempt, command, "run", round);
      if (!upset_) runs[command] = std::move(attempt.run);
    }
    if (upset_ && (round > 0 || !upset_->interrupted)) return;
    for (std::size_t command = 0; command < commands_.size(); ++command) {
      if (runs[command]) commands_[command].keep(*runs[command]);
    }
  }

  void show_progress(std::uint64_t round, std::size_t turn, std::uint64_t planned) {
    if (planned == 0) return progress_.update(-1, fmt::format("run {}", round + 1));
    const auto turns = [&](std::uint64_t rounds) {
      return static_cast<double>((options_.stat.repeat.warmups + rounds) * commands_.size());
    };
    progress_.update((turns(round) + static_cast<double>(turn)) / turns(planned),
                     fmt::format("run {} of {}", round + 1, planned));
  }

  void check(const Attempt& attempt, std::size_t command, const char* kind, std::uint64_t round) {
    if (!attempt.ends_repeats()) return;
    const int signal = attempt.run && attempt.interrupted_by == 0 ? attempt.run->interrupted_by
                                                                  : attempt.interrupted_by;
    const std::string when = fmt::format("{} {}", kind, round + 1);
    if (signal != 0) {
      upset_ = {kBySignal + signal, true, fmt::format("interrupted in {}", when)};
      return;
    }
    const std::string who =
        fmt::format("command {}, {}", command + 1, quote(options_.commands[command].text));
    const char* hint = options_.show_output ? "" : ": add --show-output to see what it printed";
    const int status = attempt.exit_status();
    upset_ = status != 0
                 ? Upset{status, false,
                         fmt::format("{}, failed with status {} in {}{}", who, status, when, hint)}
                 : Upset{kOwnFailure, false,
                         fmt::format("{} in {} of {}{}", *attempt.hook_failure, when, who, hint)};
  }

  const CompareOptions& options_;
  Runner& runner_;
  std::vector<Command>& commands_;
  ProgressLine progress_;
  std::optional<Upset> upset_;
};

}  // namespace

std::optional<Upset> hold_contest(const CompareOptions& options, Runner& runner,
                                  std::vector<Command>& commands) {
  return Contest(options, runner, commands).hold();
}

}  // namespace forge_stat::impl
