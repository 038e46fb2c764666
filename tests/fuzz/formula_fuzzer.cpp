#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "forge_stat/error.hpp"
#include "metrics/expression.hpp"
#include "metrics/metric_catalog.hpp"

using namespace forge_stat;

namespace {

// Some names have no value, and some are 0.
std::optional<double> value_of(const std::string& name) {
  if (name.size() % 5 == 4) return std::nullopt;
  return static_cast<double>(name.size() % 5);
}

// With `folded`, the values are known in advance, as those of the machine's constants are.
std::optional<double> result_of(const metrics::Formula& formula, bool folded) {
  metrics::StepPool pool;
  const metrics::Expression expression =
      pool.extract(pool.add(formula, [&](metrics::Operation, const std::string& name) {
        if (!folded) return pool.operand({name});
        return value_of(name) ? pool.number(*value_of(name)) : pool.assume({});
      }));
  std::vector<std::optional<double>> values;
  for (const metrics::Operand& operand : expression.operands)
    values.push_back(value_of(operand.name));
  return expression.evaluate(values);
}

// A formula that is accepted has a finite value or none, and folding it changes nothing.
void check(const metrics::Formula& formula) {
  const std::optional<double> result = result_of(formula, false);
  if (!std::isfinite(result.value_or(0)) || result != result_of(formula, true)) std::abort();
}

void check_as_typed(std::string_view text) {
  const auto is_event = [](std::string_view name) {
    return name == "cs" || name == "page-faults" || name == "cycles:u" || name == "msr/tsc/";
  };
  const auto is_metric = [](std::string_view name) { return name == "IPC" || name == "a-b"; };
  for (;; text.remove_prefix(1)) {
    if (const auto formula = metrics::take_metric(text, is_event, is_metric).formula)
      check(*formula);
    if (text.empty()) return;
  }
}

void check_as_in_a_table(std::string_view text) { check(metrics::Formula::of_table(text)); }

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto check_text : {check_as_typed, check_as_in_a_table}) {
    try {
      check_text({reinterpret_cast<const char*>(data), size});
    } catch (const forge_stat::Error&) {
      continue;
    }
  }
  return 0;
}
