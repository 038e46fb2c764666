#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernel/standard_input.hpp"
#include "session/event_selection.hpp"
#include "session/instruments/regions/region_plan.hpp"
#include "session/repeats.hpp"
#include "session/run.hpp"

namespace forge_stat::session {

// What `compare` may set for each command apart. These hooks override the spec's.
struct RunSetting {
  std::optional<std::string> input;
  std::optional<std::string> pre;
  std::optional<std::string> post;
};

// A command, and what its runs have given so far.
struct CommandRuns {
  std::vector<std::string> words;
  std::optional<kernel::Executable> program;
  Repeats repeats;
  Diagnostics diagnostics;
  std::optional<CpuTimes> times;  // Of the last run.
  std::size_t timeouts = 0;
  RunSetting setting{};
  RegionSlices region_slices{};

  void find_program();
  void keep(const RunOutcome& run);
};

// What came of one repeat.
struct Attempt {
  std::optional<RunOutcome> run;  // With the rows of all its passes. Nothing if it never began.
  int interrupted_by = 0;         // A signal that came while the command was not running.
  std::optional<std::string> hook_failure;
  std::optional<std::string> error;  // Why the command could not be started, or measured.
  int error_status = 0;

  [[nodiscard]] bool ends_repeats() const {
    return !run || run->broke_off() || interrupted_by != 0 || hook_failure || error;
  }
  [[nodiscard]] int exit_status() const;
};

// Plans the events once, and counts them around any number of runs of any commands.
class Runner {
 public:
  Runner(const Spec& spec, const kernel::Machine& machine);

  [[nodiscard]] const attach::Target& target() const { return target_; }
  [[nodiscard]] const count::Plan& plan() const { return plan_; }

  [[nodiscard]] kernel::ProcessState& process() { return process_; }
  [[nodiscard]] std::string explanation() const;

  [[nodiscard]] std::vector<compare::PlannedQuantity> planned_quantities() const;
  // The diagnostics that can be had without running the command.
  [[nodiscard]] Diagnostics diagnose_in_advance(const CommandRuns& command) const;

  // Opens the channel of --control, if there is one. Throws Error.
  void open_control();

  // Runs the command once for each pass, between --pre and --post. `others` measure it too.
  Attempt run(CommandRuns& command, std::span<const std::unique_ptr<Instrument>> others,
              RunObserver& observer);
  // The same with the first pass alone, for a run whose counts nobody wants.
  Attempt warm_up(CommandRuns& command);

  // The means of the command's runs, with their metrics and diagnostics.
  [[nodiscard]] Result conclude(const CommandRuns& command) const;

 private:
  count::Plan plan_events();
  void foresee_multiplexing();
  void compute_metrics(Table& table) const;
  Attempt run_passes(CommandRuns& command, std::span<const std::unique_ptr<Instrument>> others,
                     RunObserver& observer, bool warming_up);
  bool add_pass_to(Attempt& attempt, std::size_t pass, CommandRuns& command,
                   std::span<const std::unique_ptr<Instrument>> others, RunObserver& observer,
                   bool needs_same_input);
  void diagnose_offsets(const CommandRuns& command, Diagnostics& diagnostics) const;
  RunOutcome run_pass(std::size_t pass, const CommandRuns& command,
                      std::span<const std::unique_ptr<Instrument>> others, RunObserver& observer);
  void rewind_stdin(bool needs_same, CommandRuns& command) const;
  bool hook_succeeds(std::string_view flag, const std::optional<std::string>& hook,
                     Attempt& attempt);
  [[nodiscard]] std::span<const count::Plan> plans_to_run() const;

  const Spec& spec_;
  const kernel::Machine& machine_;
  kernel::ProcessState
      process_;  // First, so that the descriptor limit is raised before any is opened.
  std::optional<kernel::StandardInput> input_;  // Only if a command may run more than once.
  std::optional<ControlChannel> control_;
  const attach::Target target_;
  std::vector<metrics::BoundMetric> metrics_;
  std::vector<std::size_t> for_topdown_;  // The events that only the top-down tree needs.
  count::Plan plan_;
  std::vector<count::Plan> passes_;       // Empty without --no-multiplex.
  std::vector<RegionPlan> region_plans_;  // Under --regions, one for each plan that is run.
};

MachineInfo describe_machine(const Roots& roots);

}  // namespace forge_stat::session
