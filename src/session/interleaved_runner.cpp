#include "session/interleaved_runner.hpp"

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "result/exit_status.hpp"

#include "compare/rounds.hpp"

namespace forge_stat::session {
namespace {

class InterleavedRunner {
 public:
  InterleavedRunner(const ComparisonSpec& spec, Runner& runner, std::vector<CommandRuns>& commands,
                    std::span<const Instruments> instruments, RunObserver& observer)
      : spec_(spec),
        runner_(runner),
        commands_(commands),
        instruments_(instruments),
        observer_(observer) {}

  std::optional<AbortReason> run() {
    const std::uint64_t warmups = spec_.common.repeat.warmups;
    for (std::uint64_t round = 0; round < warmups && !aborted_; ++round) warm_up(round);
    const std::uint64_t start = monotonic_ns();
    // 0 while there is no telling.
    std::uint64_t planned = spec_.budget_ns ? 0 : spec_.common.repeat.runs;
    for (std::uint64_t round = 0; (planned == 0 || round < planned) && !aborted_; ++round) {
      measure(round, planned);
      if (spec_.budget_ns) {
        planned = compare::rounds_within(*spec_.budget_ns, round + 1, monotonic_ns() - start);
      }
    }
    return aborted_;
  }

 private:
  void warm_up(std::uint64_t round) {
    for (std::size_t turn = 0; turn < commands_.size() && !aborted_; ++turn) {
      const std::size_t command = compare::command_at(round, turn, commands_.size());
      observer_.on_progress(
          -1, fmt::format("warm-up {} of {}", round + 1, spec_.common.repeat.warmups));
      check(runner_.warm_up(commands_[command]), command, "warm-up run", round);
    }
  }

  void measure(std::uint64_t round, std::uint64_t planned) {
    std::vector<std::optional<RunOutcome>> runs(commands_.size());
    for (std::size_t turn = 0; turn < commands_.size() && !aborted_; ++turn) {
      const std::size_t command = compare::command_at(round, turn, commands_.size());
      show_progress(round, turn, planned);
      Attempt attempt = runner_.run(commands_[command], instruments_[command], observer_);
      check(attempt, command, "run", round);
      if (!aborted_) runs[command] = std::move(attempt.run);
    }
    if (aborted_ && (round > 0 || !aborted_->interrupted)) return;
    for (std::size_t command = 0; command < commands_.size(); ++command) {
      if (runs[command]) commands_[command].keep(*runs[command]);
    }
  }

  void show_progress(std::uint64_t round, std::size_t turn, std::uint64_t planned) {
    if (planned == 0) return observer_.on_progress(-1, fmt::format("run {}", round + 1));
    const auto turns = [&](std::uint64_t rounds) {
      return static_cast<double>((spec_.common.repeat.warmups + rounds) * commands_.size());
    };
    observer_.on_progress((turns(round) + static_cast<double>(turn)) / turns(planned),
                          fmt::format("run {} of {}", round + 1, planned));
  }

  void check(const Attempt& attempt, std::size_t command, const char* kind, std::uint64_t round) {
    if (!attempt.ends_repeats()) return;
    const int signal = attempt.run && attempt.interrupted_by == 0 ? attempt.run->interrupted_by
                                                                  : attempt.interrupted_by;
    const std::string when = fmt::format("{} {}", kind, round + 1);
    if (signal != 0) {
      aborted_ = {kBySignal + signal, true, fmt::format("interrupted in {}", when)};
      return;
    }
    const std::string who =
        fmt::format("command {}, {}", command + 1, quote(spec_.commands[command].text));
    if (attempt.error) {
      aborted_ = {attempt.error_status, false,
                  fmt::format("{} of {}: {}", when, who, *attempt.error)};
      return;
    }
    const char* hint = spec_.shows_output() ? "" : ": add --show-output to see what it printed";
    const int status = attempt.exit_status();
    aborted_ =
        status != 0
            ? AbortReason{status, false,
                          fmt::format("{}, failed with status {} in {}{}", who, status, when, hint)}
            : AbortReason{kOwnFailure, false,
                          fmt::format("{} in {} of {}{}", *attempt.hook_failure, when, who, hint)};
  }

  const ComparisonSpec& spec_;
  Runner& runner_;
  std::vector<CommandRuns>& commands_;
  std::span<const Instruments> instruments_;
  RunObserver& observer_;
  std::optional<AbortReason> aborted_;
};

}  // namespace

std::optional<AbortReason> run_interleaved(const ComparisonSpec& spec, Runner& runner,
                                           std::vector<CommandRuns>& commands,
                                           std::span<const Instruments> instruments,
                                           RunObserver& observer) {
  return InterleavedRunner(spec, runner, commands, instruments, observer).run();
}

}  // namespace forge_stat::session
