#include "analysis/spikes.hpp"

#include <algorithm>

#include "analysis/task_label.hpp"
#include "base/escape.hpp"
#include "report/json.hpp"
#include "report/text_table.hpp"

namespace forge_stat::analysis {
namespace {

constexpr std::size_t kIntervalsRemembered = 8;
constexpr std::size_t kMostSpikes = 3;
constexpr std::uint64_t kSpikeFactor = 4;
constexpr std::uint64_t kShortestSpikeNs = 5'000'000;
constexpr std::uint64_t kShortestStallNs = 50'000'000;

bool stands_out(const Extreme& extreme, std::uint64_t usual_ns) {
  if (!extreme.may_be_idle) return extreme.ns / kSpikeFactor >= usual_ns;
  // A server's idle tasks set the usual worst, so a stall of its busy ones need not be far above.
  return usual_ns > 0 && extreme.ns >= usual_ns + std::max(usual_ns / 2, kShortestStallNs);
}

struct Spike : Extreme {
  std::optional<std::uint64_t> usual_ns;  // Nothing if it seldom happens at all.
};

struct Spikes {
  std::vector<Spike> all;
  std::uint64_t time_ns = 0;
};

std::string spikes_text(const Spikes& spikes) {
  std::string text;
  for (const Spike& spike : spikes.all) {
    const std::string usual = spike.usual_ns
                                  ? "the worst is usually " + report::duration_text(spike.usual_ns)
                                  : "rare before";
    text += fmt::format("{}Spike: {} took {}{}{} ({})\n", interval_margin(spikes.time_ns),
                        printable(spike.what), report::duration_text(spike.ns),
                        spike.where.empty() ? "" : " ", printable(spike.where), usual);
  }
  return text;
}

Json spikes_json(const Spikes& spikes) {
  return report::json_array(spikes.all, [](const Spike& spike) -> Json {
    return {{"what", spike.what},
            {"ns", spike.ns},
            {"usual_ns", spike.usual_ns},
            {"where", report::text_or_null(spike.where)}};
  });
}

}  // namespace

Json IntervalSection::json() const { return shown_->json(); }

void SpikeFinder::look_at(Sections& interval, std::uint64_t time_ns) {
  std::map<std::string, std::uint64_t> now;
  Spikes spikes{.time_ns = time_ns};
  for (const SectionPtr& section : interval) {
    const auto* figures = dynamic_cast<const IntervalSection*>(section.get());
    if (figures == nullptr) continue;
    for (const Extreme& extreme : figures->extremes()) {
      now[extreme.what] = extreme.ns;
      if (earlier_.empty() || extreme.ns < kShortestSpikeNs) continue;
      std::vector<std::uint64_t> before;
      for (const auto& past : earlier_)
        before.push_back(past.contains(extreme.what) ? past.at(extreme.what) : 0);
      std::ranges::sort(before);
      const std::uint64_t median = before[before.size() / 2];
      if (!stands_out(extreme, median)) continue;
      spikes.all.push_back({extreme, median > 0 ? std::optional(median) : std::nullopt});
    }
  }
  if (now.empty()) return;
  earlier_.push_back(std::move(now));
  if (earlier_.size() > kIntervalsRemembered) earlier_.erase(earlier_.begin());
  if (spikes.all.empty()) return;
  std::ranges::sort(spikes.all, std::greater(),
                    [](const Spike& spike) { return std::pair(!spike.may_be_idle, spike.ns); });
  spikes.all.resize(std::min(spikes.all.size(), kMostSpikes));
  interval.push_back(report::make_section<spikes_text, spikes_json>("spikes", std::move(spikes)));
}

}  // namespace forge_stat::analysis
