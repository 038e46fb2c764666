#pragma once

#include "session/interleaved_runner.hpp"
#include "session/session.hpp"

namespace forge_stat::session {

// Measures several commands in turn, and compares each with the first. It is used as a Session is.
class ComparisonSession {
 public:
  ComparisonSession(const ComparisonSpec& spec, const kernel::Machine& machine);

  [[nodiscard]] std::string explain() const { return runner_.explanation(); }
  void check_strict() const;
  void prepare();
  Outcome run(RunObserver& observer);

 private:
  const ComparisonSpec& spec_;
  const kernel::Machine& machine_;
  Runner runner_;
  std::vector<CommandRuns> commands_;
  std::optional<compare::GateEvaluator> evaluator_;
};

}  // namespace forge_stat::session
