#include "metrics/expression.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace forge_stat::metrics {
namespace {

// Stands for "no value" within this file.
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// Of the whole parts, as in perf.
double remainder_of(double left, double right) {
  if (std::abs(left) >= 0x1p63 || std::abs(right) >= 0x1p63 || std::abs(right) < 1) return kUnknown;
  return static_cast<double>(static_cast<std::int64_t>(left) % static_cast<std::int64_t>(right));
}

double of_known(Operation operation, double left, double right) {
  switch (operation) {
    case Operation::add:
      return left + right;
    case Operation::subtract:
      return left - right;
    case Operation::multiply:
      return left * right;
    case Operation::divide:
      return right == 0 ? kUnknown : left / right;
    case Operation::ratio:
      return right == 0 ? 0 : left / right;
    case Operation::remainder:
      return remainder_of(left, right);
    case Operation::min:
      return std::min(left, right);
    case Operation::max:
      return std::max(left, right);
    case Operation::less:
      return left < right ? 1 : 0;
    case Operation::greater:
      return left > right ? 1 : 0;
    case Operation::both:
      return left != 0 && right != 0 ? 1 : 0;
    case Operation::either:
      return left != 0 || right != 0 ? 1 : 0;
    default:
      return (left != 0) != (right != 0) ? 1 : 0;
  }
}

// An unknown input makes the result unknown, unless the others settle it.
double result_of(Operation operation, const std::array<double, 3>& inputs) {
  const auto [left, right, otherwise] = inputs;
  if (operation == Operation::choose) {
    if (std::isnan(right)) return kUnknown;
    return right != 0 ? left : otherwise;
  }
  if (operation == Operation::both && (left == 0 || right == 0)) return 0;
  if (operation == Operation::either && (std::abs(left) > 0 || std::abs(right) > 0)) return 1;
  if (std::isnan(left) || std::isnan(right)) return kUnknown;
  const double result = of_known(operation, left, right);
  return std::isfinite(result) ? result : kUnknown;
}

}  // namespace

std::optional<double> Expression::evaluate(std::span<const std::optional<double>> values) const {
  std::vector<double> results;
  results.reserve(steps.size());
  for (const Step& step : steps) {
    if (step.operation == Operation::name) {
      results.push_back(values[step.name].value_or(kUnknown));
    } else if (step.arity() == 0) {
      results.push_back(step.number);
    } else {
      const auto [first, second, third] = step.inputs;
      results.push_back(
          result_of(step.operation, {results[first], results[second], results[third]}));
    }
  }
  return std::isnan(results.back()) ? std::nullopt : std::optional(results.back());
}

std::size_t StepPool::push(const Step& step) {
  steps_.push_back(step);
  return steps_.size() - 1;
}

std::size_t StepPool::number(double value) { return push({.number = value}); }

std::size_t StepPool::operand(Operand event) {
  const auto [entry, added] = step_of_operand_.try_emplace(event, steps_.size());
  if (added) {
    push({.operation = Operation::name, .name = operands_.size()});
    operands_.push_back(std::move(event));
  }
  return entry->second;
}

std::size_t StepPool::assume(Assumption assumption) {
  const double value = assumption.value.value_or(kUnknown);
  assumptions_.push_back(std::move(assumption));
  return push({Operation::assumed, value, assumptions_.size() - 1});
}

std::size_t StepPool::fold(const Step& step) {
  std::array<double, 3> constants{kUnknown, kUnknown, kUnknown};
  for (std::size_t i = 0; i < step.arity(); ++i) {
    const Step& input = steps_[step.inputs[i]];
    if (input.operation == Operation::number) constants[i] = input.number;
  }
  if (step.operation == Operation::choose && !std::isnan(constants[1]))
    return step.inputs[constants[1] != 0 ? 0 : 2];
  const double result = result_of(step.operation, constants);
  return std::isnan(result) ? push(step) : number(result);
}

std::size_t StepPool::add(const Formula& formula, const Meaning& meaning) {
  std::vector<std::size_t> placed;
  for (Step step : formula.steps()) {
    if (step.operation == Operation::number) {
      placed.push_back(number(step.number));
    } else if (step.arity() == 0) {
      placed.push_back(meaning(step.operation, formula.names()[step.name]));
    } else {
      for (std::size_t& input : step.inputs) input = placed[input];
      placed.push_back(fold(step));
    }
  }
  return placed.back();
}

Expression StepPool::extract(std::size_t result) const {
  Expression expression;
  std::map<std::size_t, std::size_t> copies;
  for (std::vector<std::size_t> waiting{result}; !waiting.empty();) {
    Step step = steps_[waiting.back()];
    const std::span inputs = std::span(step.inputs).first(step.arity());
    const auto missing =
        std::ranges::find_if(inputs, [&](std::size_t input) { return !copies.contains(input); });
    if (missing != inputs.end()) {
      waiting.push_back(*missing);
      continue;
    }
    for (std::size_t& input : inputs) input = copies[input];
    std::fill(step.inputs.begin() + static_cast<long>(inputs.size()), step.inputs.end(), 0);
    if (step.operation == Operation::name) {
      expression.operands.push_back(operands_[step.name]);
      step.name = expression.operands.size() - 1;
    } else if (step.operation == Operation::assumed) {
      expression.assumptions.push_back(assumptions_[step.name]);
    }
    copies[waiting.back()] = expression.steps.size();
    expression.steps.push_back(step);
    waiting.pop_back();
  }
  return expression;
}

}  // namespace forge_stat::metrics
