#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/atomic_file.hpp"
#include "cli/runner.hpp"
#include "compare/baseline.hpp"
#include "compare/statistics.hpp"

namespace forge_stat::impl {

struct Judgement {
  std::vector<std::string> warnings;
  std::vector<std::string> errors;  // From gates that did not pass.
};

// Turns measurements into verdicts, and gates into an exit status.
class Judge {
 public:
  // Reads the baseline, if there is one. Throws Error if that fails, if the Markdown could not be
  // written, or if it is plain already that a gate could not be decided.
  Judge(const StatOptions& options, const Runner& runner);

  // These set the result's comparison, and add the warnings to its notes. The gates then decide
  // its exit status if that was 0: runs that were cut off prove nothing.
  Judgement against_baseline(Measurements current, const MachineInfo& machine, Result& result);
  Judgement among(std::span<const Measurements> commands, Result& result) const;

  void export_markdown(const Result& result);

 private:
  void require_baseline_runs(const Gate& gate) const;
  Judgement judge(std::span<const Measurements> commands, Pairing pairing,
                  std::vector<std::string> warnings, Result& result) const;

  double margin_;
  std::optional<Baseline> baseline_;
  std::vector<Gate> gates_;
  std::optional<AtomicFile> markdown_;
};

}  // namespace forge_stat::impl
