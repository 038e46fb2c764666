#include "forge_stat/results.hpp"

#include <algorithm>

#include "api/texts.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat {
namespace {

std::string value_text(const Count& count) {
  if (!count.value)
    return count.status == Status::not_counted ? "<not counted>" : "<not supported>";
  if (count.scale == 1) return fmt::format("{}", *count.value);
  return fmt::format("{:.6g}", static_cast<double>(*count.value) * count.scale);
}

std::string remarks_on(const Count& count) {
  if (!count.value) return fmt::format("  ({})", count.reason);
  std::string text;
  if (count.running_ns < count.enabled_ns) {
    text = fmt::format("  (ran {:.2f}% of the time)", std::min(100 * count.running_share(), 99.99));
  }
  if (count.resolution > 0) text += fmt::format("  (resolution {})", count.resolution);
  if (count.overhead > 0) text += fmt::format("  (less an overhead of {})", count.overhead);
  return text;
}

std::string line_of(const MetricValue& metric) {
  const std::string value =
      metric.value
          ? fmt::format("{:.{}f}", *metric.value, 3 + decimals_to_reach(*metric.value, 0.1, 20))
          : "n/a";
  return fmt::format("{:>18} {:<4} {:{}}{}{}{}{}{}\n", value, printable(metric.unit), "",
                     2 * std::max(metric.level - 1, 0), printable(metric.name),
                     metric.pmu.empty() ? "" : " [" + printable(metric.pmu) + "]",
                     metric.approximate ? "  (approx)" : "",
                     metric.impossible ? "  (impossible)" : "",
                     metric.bottleneck ? "  <== bottleneck" : "");
}

}  // namespace

const Count* Results::find(std::string_view name) const noexcept {
  for (std::size_t event = 0; event < counts_.size(); ++event) {
    if (counts_[event].name == name || texts_->events[event].typed_name == name) {
      return &counts_[event];
    }
  }
  return nullptr;
}

const Count& Results::operator[](std::string_view name) const {
  const Count* count = find(name);
  if (count == nullptr) throw Error("no event named " + quote(name) + " is being counted");
  return *count;
}

std::string Results::to_string() const {
  std::string text;
  for (const Count& count : counts_) {
    if (texts_->events[&count - begin()].for_topdown && count.value) continue;
    text += fmt::format("{:>18} {:<4} {}{}\n", value_text(count), printable(count.unit),
                        printable(count.name), remarks_on(count));
  }
  if (!texts_) return text;
  for (const MetricValue& metric : metrics()) text += line_of(metric);
  for (const std::string& note : texts_->notes) text += fmt::format("# note: {}\n", note);
  return text;
}

}  // namespace forge_stat
