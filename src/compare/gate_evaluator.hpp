#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compare/baseline.hpp"
#include "compare/gate.hpp"
#include "compare/statistics.hpp"

namespace forge_stat::compare {

struct ComparisonOptions {
  std::optional<std::string> baseline;
  std::vector<Gate> gates;
  std::optional<double> margin;  // A fraction.
};

// An event or a metric that is about to be measured.
struct PlannedQuantity {
  std::string name;
  std::optional<std::string> unsupported;  // Why it will have no value.
};

// Turns measurements into verdicts, and gates into an exit status.
class GateEvaluator {
 public:
  // Reads the baseline, if there is one. Throws Error if that fails, or if it is plain already that
  // a gate could not be decided. `runs` is 0 for "until interrupted".
  GateEvaluator(const ComparisonOptions& options, std::span<const std::string> command,
                std::span<const PlannedQuantity> planned, std::uint64_t runs);

  // These set the result's comparison, and return the warnings that they add to it. The gates then
  // decide its exit status if that was 0: runs that were cut off prove nothing.
  Diagnostics compare_with_baseline(Measurements current, Result& result);
  Diagnostics compare_commands(Result& result) const;

 private:
  void require_baseline_runs(const Gate& gate) const;
  Diagnostics evaluate(std::span<const Measurements> commands, Pairing pairing,
                       Diagnostics warnings, Result& result) const;

  double margin_;
  std::optional<Baseline> baseline_;
  std::vector<Gate> gates_;
};

}  // namespace forge_stat::compare
