#pragma once

#include "session/interleaved_runner.hpp"
#include "session/session.hpp"

namespace forge_stat::session {

// Measures several commands in turn, and compares each with the first or with its namesake in a
// baseline. It is used as a Session is.
class ComparisonSession {
 public:
  ComparisonSession(const ComparisonSpec& spec, const kernel::Machine& machine);

  [[nodiscard]] std::string explain() const;
  void check_strict() const;
  void prepare();
  Outcome run(RunObserver& observer);

 private:
  void conclude(std::size_t index, Result& whole, Outcome& outcome);

  const ComparisonSpec& spec_;
  const kernel::Machine& machine_;
  Runner runner_;
  std::vector<CommandRuns> commands_;
  std::vector<Instruments> instruments_;  // For each command.
  std::optional<compare::GateEvaluator> evaluator_;
};

// A warning if input has been redirected to us that no command will read.
std::optional<Diagnostic> diagnose_ignored_input(const ComparisonSpec& spec);

}  // namespace forge_stat::session
