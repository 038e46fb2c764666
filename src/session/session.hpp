#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "session/runner.hpp"

namespace forge_stat::session {

// How a session ended.
struct Outcome {
  std::optional<Result> result;  // Nothing if no run was measured.
  int exit_status = 0;
  bool succeeded = false;  // From Session: every run did all its work, whatever the gates say.

  // Those of the result's diagnostics that the observer has not been given.
  Diagnostics notes;
  Diagnostics comparison_warnings;
  // Why the runs ended early, or what failed after them, as messages.
  std::vector<std::string> failures;
};

// Measures one command or target, as often as the spec says, and compares it with any baseline.
class Session {
 public:
  // Plans the events. Nothing is run, and no file is touched. Throws Error, as do the next three.
  Session(const Spec& spec, const kernel::Machine& machine);

  [[nodiscard]] std::string explain() const;
  // Under --strict, throws Error for a warning that is known before any run.
  void check_strict() const;
  // Reads the baseline and finds the program: all that can fail without a file being touched.
  void prepare();
  // Creates the instruments' files.
  void open();
  // From here on, signals are taken between and during the runs, and do not end this process.
  Outcome run(RunObserver& observer);

 private:
  bool goes_on_after(const Attempt& attempt);
  bool warm_up();
  void repeat(RunObserver& observer);
  void conclude(RunObserver& observer);
  void deny_success_if_interrupted();

  const Spec& spec_;
  const kernel::Machine& machine_;
  Runner runner_;
  CommandRuns command_;
  std::vector<std::unique_ptr<Instrument>> instruments_;
  std::optional<compare::GateEvaluator> evaluator_;

  Outcome outcome_;
  bool kept_broken_run_ = false;  // Its counts are shown, but not compared.
  bool launch_failed_ = false;
  std::uint64_t began_ns_ = 0;
  int interrupted_by_ = 0;
};

}  // namespace forge_stat::session
