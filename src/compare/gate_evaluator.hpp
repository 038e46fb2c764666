#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compare/baseline.hpp"
#include "compare/gate.hpp"
#include "compare/statistics.hpp"

namespace forge_stat::compare {

// An event or a metric that is about to be measured.
struct PlannedQuantity {
  std::string name;
  std::optional<std::string> unsupported;  // Why it will have no value.
  std::string unit{};
};

// Turns measurements into verdicts, and gates into an exit status.
class GateEvaluator {
 public:
  // Reads the baseline, if there is one. Throws Error if that fails, or if it is plain already that
  // a gate could not be decided. `runs` is 0 for "until interrupted".
  GateEvaluator(const ComparisonOptions& options, std::span<const std::string> command,
                std::span<const PlannedQuantity> planned, std::uint64_t runs);
  // The same for the commands of `compare`. With a baseline, they are a suite.
  GateEvaluator(const ComparisonOptions& options, std::span<const PlannedQuantity> planned,
                std::uint64_t runs);

  // These set the result's comparison, and return the warnings that they add to it. The gates then
  // decide its exit status if that was 0: runs that were cut off prove nothing.
  Diagnostics compare_with_baseline(Measurements current, Result& result);
  Diagnostics compare_commands(Result& result) const;

 private:
  ComparisonOptions options_;         // Its gates have the names of their rows.
  std::optional<Baseline> baseline_;  // Of one command.
  std::optional<Result> suite_;
};

// Compares and gates a saved result, with one command or several, as a run would have: it replaces
// the result's comparison and exit status, and returns the warnings that it adds. `baseline` is
// what the file of --baseline holds, or null. Throws Error for a gate that cannot be applied.
Diagnostics compare_saved(const ComparisonOptions& options, const Result* baseline, Result& result);

}  // namespace forge_stat::compare
