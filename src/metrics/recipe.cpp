#include "metrics/recipe.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::metrics {
namespace {

// Saved files hold these words, so they never change. They follow Operation, from `add` on.
constexpr auto kRecipeOperations =
    std::to_array<std::string_view>({"add", "sub", "mul", "div", "rem", "lt", "gt", "and", "or",
                                     "xor", "min", "max", "ratio", "if"});
constexpr auto kRecipePlaces =
    std::to_array<std::string_view>({"no", "above", "deepest", "default"});
constexpr auto kFirstOperation = static_cast<std::size_t>(Operation::add);

std::string numbers_text(std::span<const std::size_t> numbers) {
  std::vector<std::string> texts;
  for (const std::size_t number : numbers) texts.push_back(fmt::format("{}", number));
  return join(texts, ",");
}

// A word for each step. An operation names earlier steps: "core=1/1 core=0/1 div=0,1".
std::string steps_text(const BoundExpression& bound) {
  std::string text;
  for (const Step& step : bound.expression.steps) {
    if (step.operation == Operation::name) {
      const BoundExpression::Input& input = bound.inputs[step.name];
      text += fmt::format(" {}={}/{}", input.on_cores ? "core" : "event",
                          numbers_text(input.events), input.divisor);
    } else if (step.arity() == 0) {
      text += std::isnan(step.number) ? " unknown" : fmt::format(" number={}", step.number);
    } else {
      text += fmt::format(
          " {}={}", kRecipeOperations[static_cast<std::size_t>(step.operation) - kFirstOperation],
          numbers_text(std::span(step.inputs).first(step.arity())));
    }
  }
  return text;
}

// Empty if any is not a whole number.
std::vector<std::size_t> numbers_in(std::string_view text) {
  std::vector<std::size_t> numbers;
  for (const std::string_view piece : split(text, ',')) {
    const auto number = parse_unsigned(piece);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

bool add_recipe_step(std::string_view key, std::string_view value, BoundExpression& bound) {
  std::vector<Step>& steps = bound.expression.steps;
  if (key == "event" || key == "core") {
    const std::size_t slash = value.find('/');
    const double divisor = parse_double(value.substr(slash + 1)).value_or(0);
    steps.push_back({.operation = Operation::name, .name = bound.inputs.size()});
    bound.inputs.push_back({numbers_in(value.substr(0, slash)), divisor, key == "core"});
    return divisor > 0 && !bound.inputs.back().events.empty();
  }
  if (key == "number" || key == "unknown") {
    const auto number = parse_double(value);
    steps.push_back({.number = number.value_or(std::numeric_limits<double>::quiet_NaN())});
    return number || key == "unknown";
  }
  const auto* const known = std::ranges::find(kRecipeOperations, key);
  if (known == kRecipeOperations.end()) return false;
  Step step{static_cast<Operation>(kFirstOperation + (known - kRecipeOperations.begin()))};
  const std::vector<std::size_t> inputs = numbers_in(value);
  if (inputs.size() != step.arity() || std::ranges::max(inputs) >= steps.size()) return false;
  std::ranges::copy(inputs, step.inputs.begin());
  steps.push_back(step);
  return true;
}

}  // namespace

std::string recipe_of(const BoundMetric& metric) {
  const Metric& blank = metric.blank;
  std::string text = fmt::format("beside={}", metric.anchor);
  if (metric.factor != 1) text += fmt::format(" times={}", metric.factor);
  if (blank.percent) text += " percent";
  if (blank.from_table) text += " table";
  if (!blank.pmu.empty()) text += " pmu";
  if (blank.in_tree != InTree::no)
    text += fmt::format(" tree={}", kRecipePlaces[static_cast<std::size_t>(blank.in_tree)]);
  if (metric.limit) text += fmt::format(" limit={}", *metric.limit);
  text += steps_text(metric.value);
  return metric.threshold ? text + " threshold" + steps_text(*metric.threshold) : text;
}

std::optional<BoundMetric> follow_recipe(const Metric& saved) {
  BoundMetric metric;
  Metric& blank = metric.blank;
  blank = {.name = saved.name,
           .unit = saved.unit,
           .formula = saved.formula,
           .parent = saved.parent,
           .level = saved.level,
           .meaning = saved.meaning,
           .one_core_type = saved.one_core_type};
  for (const std::string_view word : words(saved.recipe)) {
    const std::string_view key = word.substr(0, word.find('='));
    const std::string_view value = word.substr(std::min(key.size() + 1, word.size()));
    const auto* const place = std::ranges::find(kRecipePlaces, value);
    if (key == "beside" && parse_unsigned(value)) {
      metric.anchor = *parse_unsigned(value);
    } else if (key == "times" && parse_double(value)) {
      metric.factor = *parse_double(value);
    } else if (key == "percent") {
      blank.percent = true;
      blank.unit.clear();
    } else if (key == "table") {
      blank.from_table = true;
    } else if (key == "pmu") {
      blank.pmu = saved.pmu;
    } else if (key == "tree" && place != kRecipePlaces.end() && saved.level > 0) {
      blank.in_tree = static_cast<InTree>(place - kRecipePlaces.begin());
    } else if (key == "limit") {
      metric.limit = parse_double(value);
    } else if (key == "threshold") {
      metric.threshold.emplace();
    } else if (!add_recipe_step(key, value, metric.threshold ? *metric.threshold : metric.value)) {
      return std::nullopt;
    }
  }
  if (metric.value.expression.steps.empty()) return std::nullopt;
  if (metric.threshold && metric.threshold->expression.steps.empty()) return std::nullopt;
  return metric;
}

void attach_recipes(Table& table, std::span<const BoundMetric> metrics) {
  std::vector<bool> attached(metrics.size());
  for (Metric& metric : table.metrics) {
    if (metric.name.empty() || attached[metric.position]) continue;
    attached[metric.position] = true;
    metric.recipe = recipe_of(metrics[metric.position]);
  }
}

}  // namespace forge_stat::metrics
