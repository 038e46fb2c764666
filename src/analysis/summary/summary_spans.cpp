// The part of SummaryAnalyser that chooses the events of each span, and judges what came of it.

#include <algorithm>

#include "analysis/summary/summary_analyser.hpp"

namespace forge_stat::analysis {
namespace {

constexpr Code<std::uint64_t, Names> kSpansOverflow{
    "spans_overflow", Severity::warning,
    "more than {} spans from {} were open at once, so the oldest were given up as unpaired: the "
    "longest spans may be missing"};
constexpr Code<Names, Names, std::uint64_t, std::uint64_t, std::uint64_t, std::string>
    kSpansUnpaired{"spans_unpaired", Severity::warning,
                   "the span from {} to {} has {} pairs, but {} starts and {} ends without a "
                   "partner, so its times may be far from those of all the spans{}"};
constexpr Code<Names> kSpanHitsSkipped{
    "span_hits_skipped", Severity::warning,
    "only some hits of {} were sampled, so a start may be paired with the end of a later span"};
constexpr Code<Names, std::string> kSpanEndsOnTarget{
    "span_ends_on_target", Severity::note,
    "{} is sampled in the target only, so spans that end in another task stay unpaired: {}"};

// A few are always cut off by the start and the end of the trace.
bool are_many(std::uint64_t unpaired, std::uint64_t pairs) {
  return unpaired > 4 && unpaired > pairs / 10;
}

}  // namespace

void SummaryAnalyser::add_needed_events(NeededEvents& events) const {
  for (const SpanRequest& span : options_.spans) {
    events.on_target.insert(events.on_target.end(), {span.start, span.end});
    if (span.may_end_elsewhere()) events.also_everywhere.push_back(span.end);
  }
}

void SummaryAnalyser::diagnose_absent(const WhyAbsent& why, Diagnostics& diagnostics) const {
  for (const SpanRequest& span : options_.spans) {
    if (const auto reason = why(span.end + std::string(kEverywhere)))
      add_unique(diagnostics, kSpanEndsOnTarget({span.end}, *reason));
  }
}

void SummaryAnalyser::add_span_uses(const trace::EventType& event, Seen& seen) {
  const bool everywhere = event.name.ends_with(kEverywhere);
  // An event that is sampled twice would give each span two starts.
  const bool repeated = std::ranges::any_of(
      seen_, [&](const Seen& other) { return !other.spans.empty() && other.name == event.name; });
  if (repeated || (event.auxiliary && !everywhere)) return;
  for (std::size_t i = 0; i < options_.spans.size(); ++i) {
    const SpanRequest& span = options_.spans[i];
    const auto key = FieldReader::find(event, span.key.empty() ? "common_tid" : span.key);
    if (!everywhere) {
      // Ends come first, so that a span from an event to itself is the time between two of them.
      if (event.is(span.end) && !ends_everywhere_[i]) seen.spans.push_back({i, false, key});
      if (event.is(span.start)) seen.spans.push_back({i, true, key, span.may_nest()});
    } else if (event.is(span.end) && span.may_end_elsewhere()) {
      const auto ends_it = [i](const SpanUse& use) { return use.request == i && !use.starts; };
      for (Seen& earlier : seen_) std::erase_if(earlier.spans, ends_it);
      seen.spans.push_back({i, false, key});
      ends_everywhere_[i] = true;
    }
  }
}

bool SummaryAnalyser::is_span_sampled(std::size_t request, const trace::TraceFacts& facts) const {
  for (std::size_t index = 0; index < std::min(seen_.size(), facts.events.size()); ++index) {
    const bool used = std::ranges::count(seen_[index].spans, request, &SpanUse::request) > 0;
    if (used && !facts.events[index].unsupported.empty()) return false;
  }
  return true;
}

SpanProfile SummaryAnalyser::span_profile(std::size_t request, const trace::TraceFacts& facts,
                                          Diagnostics& diagnostics) const {
  const SpanRequest& span = options_.spans[request];
  const SpanPairer& pairer = pairers_[request];
  const bool everywhere = ends_everywhere_[request];
  SpanProfile profile{span.start,
                      span.end,
                      span.key,
                      pairer.pairs(),
                      pairer.unpaired_starts(),
                      everywhere ? 0 : pairer.unpaired_ends(),
                      everywhere,
                      is_span_sampled(request, facts)};
  for (const Seen& seen : seen_) {
    if (seen.skips_hits && std::ranges::count(seen.spans, request, &SpanUse::request) > 0)
      add_unique(diagnostics, kSpanHitsSkipped({seen.name}));
  }
  if (pairer.overflowed())
    diagnostics.push_back(kSpansOverflow(SpanPairer::kMostOpen, {span.start}));

  // From an event to itself, the first and the last of each key have no partner.
  const std::uint64_t unpaired = span.start == span.end
                                     ? profile.unpaired_starts - pairer.still_open()
                                     : profile.unpaired_starts + profile.unpaired_ends;
  if (profile.sampled && are_many(unpaired, profile.pairs.count)) {
    diagnostics.push_back(kSpansUnpaired(
        {span.start}, {span.end}, profile.pairs.count, profile.unpaired_starts,
        profile.unpaired_ends,
        span.key.empty() ? "; if it can end in another thread, give a KEY to pair by" : ""));
  }
  return profile;
}

}  // namespace forge_stat::analysis
