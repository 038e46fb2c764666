#include "trace/import/perf_script/script_clock.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t, std::uint64_t> kTextOutOfOrder{
    "text_out_of_order", Severity::warning,
    "samples out of time order: {}, the first on line {}. Times that involve them are wrong: give "
    "one recording, as perf script printed it"};
constexpr Code<std::uint64_t> kTextTimesUnusable{
    "text_times_unusable", Severity::warning,
    "time goes back, first on line {}, as it does with perf script --deltatime, so the times were "
    "not used: run perf script without it"};

}  // namespace

void ScriptClock::report(TraceFacts& facts) const {
  // Gaps between samples start with 0 and shrink about as often as they grow. Files that were
  // joined go back once each.
  const bool gaps = late_ > 0 && (shift_ns_ != 0 || (steps_back_ >= 3 && steps_back_ > timed_ / 8));
  facts.hides_times = gaps || has_untimed_;
  if (gaps) {
    facts.diagnostics.push_back(kTextTimesUnusable(first_late_line_));
  } else if (late_ > 0) {
    facts.diagnostics.push_back(kTextOutOfOrder(late_, first_late_line_));
  }
}

}  // namespace forge_stat::trace
