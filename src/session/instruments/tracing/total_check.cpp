#include "session/instruments/tracing/total_check.hpp"

#include <algorithm>
#include <tuple>

namespace forge_stat::session {
namespace {

constexpr Code<Names, std::uint64_t, std::uint64_t, std::string> kTotalsDiffer{
    "totals_differ", Severity::note,
    "{} has a total of {} in the counts, but of {} where it was sampled: {}"};

auto what_it_counts(const events::Encoding& encoding) {
  const perf_event_attr& attr = encoding.attr;
  return std::make_tuple(attr.type, attr.config, attr.config1, attr.config2, attr.bp_type,
                         attr.exclude_user != 0, attr.exclude_kernel != 0);
}

bool count_the_same(const events::Event& a, const events::Event& b) {
  return !a.encodings.empty() && a.filter == b.filter &&
         std::ranges::equal(a.encodings, b.encodings, {}, what_it_counts, what_it_counts);
}

// Clocks and the CPU's counters also measure the switching of the counters themselves.
bool counts_hits(const events::Event& event) {
  return event.role != Role::clock && !events::is_core_pmu(event.encodings.front().kind);
}

}  // namespace

TotalCheck::TotalCheck(std::span<const attach::PlannedEvent> counted,
                       const capture::SamplingPlan& sampled) {
  for (std::size_t event = 0; event < counted.size(); ++event) {
    const events::Event& counter = counted[event].event;
    if (counted[event].source != attach::Source::kernel) continue;
    // The samplers add up all the cgroups.
    if (sampled.cgroups != (counter.cgroup.empty() ? Names() : Names{counter.cgroup})) continue;
    for (std::size_t index = 0; index < sampled.samplers.size(); ++index) {
      const capture::Sampler& sampler = sampled.samplers[index];
      if (sampler.purpose == capture::Sampler::Purpose::named &&
          count_the_same(counter, sampler.event)) {
        twins_.push_back({counter.name, event, index, counts_hits(counter)});
      }
    }
  }
}

void TotalCheck::add_run(const Table& counts, std::span<const capture::SamplerTotals> samplers,
                         bool same_window) {
  for (Twins& twins : twins_) {
    const capture::SamplerTotals& sampler = samplers[twins.sampler];
    std::optional<std::uint64_t> total;
    bool whole = !sampler.uncounted && !sampler.cut_short;
    for (const Row& row : counts.rows) {
      if (row.event != twins.event) continue;
      whole = whole && row.count.counted();
      total = total.value_or(0) + row.count.value;
    }
    if (!total || !whole) continue;
    twins.counted += *total;
    twins.sampled += sampler.count;
    twins.should_agree = twins.should_agree && same_window;
  }
}

Diagnostics TotalCheck::diagnostics() const {
  Diagnostics diagnostics;
  for (const Twins& twins : twins_) {
    if (twins.counted == twins.sampled) continue;
    const char* cause = twins.should_agree
                            ? "unless a task outlived the command, the kernel skipped or repeated "
                              "hits, and either may be wrong"
                            : "its two counters do not run at exactly the same times";
    add_unique(diagnostics, kTotalsDiffer({twins.name}, twins.counted, twins.sampled, cause));
  }
  return diagnostics;
}

}  // namespace forge_stat::session
