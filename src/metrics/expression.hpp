#pragma once

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/formula.hpp"

namespace forge_stat::metrics {

// An event that a formula needs.
struct Operand {
  std::string name;
  std::string core_type;    // If set, it is counted on this PMU of a hybrid CPU only.
  bool from_table = false;  // A table's formula takes counts unscaled, and times in seconds.

  auto operator<=>(const Operand&) const = default;
};

// Something that a formula needs, and that cannot be measured.
struct Assumption {
  std::optional<double> value;
  std::string why;
  bool of_other_cores = false;  // It is a metric that this type of core does not have.
};

// Arithmetic over events alone: other metrics are written out, and constants are folded.
struct Expression {
  std::vector<Step> steps;
  std::vector<Operand> operands;  // In order of first use, without repeats.
  std::vector<Assumption> assumptions;

  // `values` parallels `operands`. Nothing if the result depends on a value that is missing, on a
  // division by zero or on an overflow.
  [[nodiscard]] std::optional<double> evaluate(std::span<const std::optional<double>> values) const;
};

// The steps of many formulas, which share those of the metrics that they have in common.
class StepPool {
 public:
  // What a step with a name stands for.
  using Meaning = std::function<std::size_t(Operation, const std::string&)>;

  // These return the position of a step.
  std::size_t add(const Formula& formula, const Meaning& meaning);
  std::size_t number(double value);
  std::size_t operand(Operand event);
  std::size_t assume(Assumption assumption);

  // Only what that step depends on, so a branch that a constant rules out leaves no operand.
  [[nodiscard]] Expression extract(std::size_t result) const;

 private:
  std::size_t push(const Step& step);
  std::size_t fold(const Step& step);

  std::vector<Step> steps_;
  std::vector<Operand> operands_;
  std::map<Operand, std::size_t> step_of_operand_;
  std::vector<Assumption> assumptions_;
};

}  // namespace forge_stat::metrics
