#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/repeats.hpp"
#include "cli/event_selection.hpp"
#include "cli/run.hpp"
#include "kernel/standard_input.hpp"

namespace forge_stat::impl {

// A command, and what its runs have given so far.
struct Command {
  std::vector<std::string> words;
  std::optional<Executable> program;
  Repeats repeats;
  Diagnostics diagnostics;
  std::optional<CpuTimes> times;  // Of the last run.
  std::size_t timeouts = 0;

  void find_program();
  void keep(const RunOutcome& run);
};

// What came of one repeat.
struct Attempt {
  std::optional<RunOutcome> run;  // With the rows of all its passes. Nothing if it never began.
  int interrupted_by = 0;         // A signal that came while the command was not running.
  std::optional<std::string> hook_failure;

  [[nodiscard]] bool ends_repeats() const {
    return !run || run->broke_off() || interrupted_by != 0 || hook_failure;
  }
  [[nodiscard]] int exit_status() const;
};

// Plans the events once, and counts them around any number of runs of any commands.
class Runner {
 public:
  Runner(const StatOptions& options, const Machine& machine);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const std::vector<BoundMetric>& metrics() const { return metrics_; }
  [[nodiscard]] ProcessState& process() { return process_; }
  [[nodiscard]] std::string explanation() const;

  // The notes that can be had without running the command.
  [[nodiscard]] Diagnostics notes_in_advance(const Command& command) const;

  // Runs the command once for each pass, between --pre and --post.
  Attempt run(Command& command, const Attendants& attendants);

  // The same with the first pass alone, for a run whose counts nobody wants.
  Attempt warm_up(Command& command, ControlChannel* control);

  void compute_metrics(Table& table) const;

  // The means of the command's runs, with their metrics and notes.
  [[nodiscard]] Result conclude(const Command& command) const;

 private:
  Plan plan_events();
  void foresee_multiplexing();
  Attempt run_passes(std::span<const Plan> passes, Command& command, const Attendants& attendants,
                     bool warming_up);
  void mind_input(bool needs_same, Command& command) const;
  bool passes_hook(std::string_view flag, const std::optional<std::string>& hook, Attempt& attempt);
  [[nodiscard]] std::span<const Plan> plans_to_run() const;

  const StatOptions& options_;
  const Machine& machine_;
  ProcessState process_;  // First, so that the descriptor limit is raised before any is opened.
  std::optional<StandardInput> input_;  // Only if a command may run more than once.
  const Target target_;
  std::vector<BoundMetric> metrics_;
  Plan plan_;
  std::vector<Plan> passes_;  // Empty without --no-multiplex.
};

MachineInfo describe_machine(const Roots& roots);

}  // namespace forge_stat::impl
