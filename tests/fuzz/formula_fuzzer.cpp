#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "forge_stat/error.hpp"
#include "metrics/metric_catalog.hpp"

using namespace forge_stat;

// A formula that is accepted has a finite value or none.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto is_event = [](std::string_view name) {
    return name == "cs" || name == "page-faults" || name == "cycles:u" || name == "msr/tsc/";
  };
  try {
    for (const metrics::MetricDefinition& metric : metrics::parse_metrics(text, is_event)) {
      const std::vector<double> counts(metric.formula.events().size(), 3);
      if (!std::isfinite(metric.formula.evaluate(counts).value_or(0))) std::abort();
    }
  } catch (const forge_stat::Error&) {
    return 0;
  }
  return 0;
}
