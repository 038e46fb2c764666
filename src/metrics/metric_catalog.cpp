#include "metrics/metric_catalog.hpp"

#include <algorithm>
#include <array>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::metrics {
namespace {

constexpr auto kBuiltins = std::to_array<NamedFormula>({
    {"IPC", "instructions / cycles", "instructions per cycle"},
    {"CPI", "cycles / instructions", "cycles per instruction"},
    {"GHz", "cycles / task-clock", "cycles per nanosecond on a CPU"},
    {"CPUs_utilized", "task-clock / duration_time", "CPU time per elapsed time"},
    {"branch_miss_rate", "100 * branch-misses / branches", "% of branches mispredicted", true},
    {"cache_miss_rate", "100 * cache-misses / cache-references", "% of cache references that miss",
     true},
    {"L1D_miss_rate", "100 * L1-dcache-load-misses / L1-dcache-loads",
     "% of L1 data loads that miss", true},
    {"L1I_miss_rate", "100 * L1-icache-load-misses / L1-icache-loads",
     "% of L1 instruction loads that miss", true},
    {"LLC_miss_rate", "100 * LLC-load-misses / LLC-loads", "% of last-level loads that miss", true},
    {"dTLB_miss_rate", "100 * dTLB-load-misses / dTLB-loads", "% of data TLB loads that miss",
     true},
    {"iTLB_miss_rate", "100 * iTLB-load-misses / iTLB-loads",
     "% of instruction TLB loads that miss", true},
    {"branch_MPKI", "1000 * branch-misses / instructions", "mispredictions per 1,000 instructions"},
    {"cache_MPKI", "1000 * cache-misses / instructions", "cache misses per 1,000 instructions"},
});

// Built-in names may be typed in any case, and with hyphens.
std::string normal_form(std::string_view name) {
  std::string normal = lower(name);
  std::ranges::replace(normal, '-', '_');
  return normal;
}

// The name becomes a field of CSV and a column's heading.
void check_name(std::string_view name) {
  const std::string lowered = lower(name);
  if (name.empty() || lowered.front() < 'a' || lowered.front() > 'z' ||
      lowered.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") != lowered.npos) {
    throw Error(fmt::format(
        "{} cannot name a metric: start with a letter, and go on with letters, digits and _ . -",
        quote(name)));
  }
}

}  // namespace

std::span<const NamedFormula> builtin_metrics() { return kBuiltins; }

MetricDefinition builtin_metric(std::string_view name) {
  for (const NamedFormula& known : kBuiltins) {
    std::string_view text = known.formula;
    if (known.name.size() == name.size() && normal_form(known.name) == normal_form(name)) {
      return {std::string(name), Formula::take(text, [](auto) { return true; }), known.percent};
    }
  }
  return {std::string(name)};
}

MetricDefinition take_metric(std::string_view& text, const Formula::Knows& is_event,
                             const Formula::Knows& is_metric) {
  const std::size_t end = std::min(text.find_first_of(",="), text.size());
  const std::string_view name = trim(text.substr(0, end));
  text.remove_prefix(end);
  if (!text.starts_with('=')) return builtin_metric(name);
  check_name(name);
  text.remove_prefix(1);
  Formula formula = Formula::take(text, is_event, is_metric);
  if (formula.names().empty())
    throw Error(fmt::format("the formula of {} names no event", quote(name)));
  return {std::string(name), std::move(formula)};
}

}  // namespace forge_stat::metrics
