#include "analysis/summary/summary_analyser.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"
#include "report/text_table.hpp"

namespace forge_stat::analysis {
namespace {

constexpr Code<Names> kPeriodsUnknown{
    "periods_unknown", Severity::warning,
    "the trace does not say how much each sample of {} stands for, so --trace-by gives shares of "
    "the samples, which may be far from those of the events"};

constexpr std::size_t kTopCpus = 8;
constexpr std::size_t kMostFieldProfiles = 32;
constexpr std::size_t kMostIntervals = 100;

FieldCounter::Numbers numbers_of(std::string_view field, const FieldReader& reader) {
  if (reader.reads_address()) return FieldCounter::Numbers::addresses;
  const bool id = field.ends_with("pid") || field.ends_with("tid") || field.ends_with("cpu");
  return id ? FieldCounter::Numbers::ids : FieldCounter::Numbers::quantities;
}

void sort_by_samples(std::vector<SampledEvent>& events) {
  std::ranges::sort(events, [](const SampledEvent& a, const SampledEvent& b) {
    return std::tie(b.samples, a.name) < std::tie(a.samples, b.name);
  });
}

std::string hint(std::string_view typed, const std::vector<std::string>& known) {
  if (const auto nearest = nearest_name(typed, known))
    return "did you mean " + quote(*nearest) + "?";
  return known.empty() ? "it has no events" : "there are " + name_list(known);
}

void subtract(std::optional<std::uint64_t>& later, const std::optional<std::uint64_t>& earlier) {
  if (later) *later -= std::min(*later, earlier.value_or(0));
}

}  // namespace

SummaryAnalyser::SummaryAnalyser(SummaryOptions options)
    : options_(std::move(options)),
      field_names_{"comm", "pid", "tid", "cpu"},
      pairers_(options_.spans.size()),
      ends_everywhere_(options_.spans.size()) {
  for (const std::string& field : options_.fields)
    tracks_names_ |= FieldReader::may_need_names(field);
  for (const SpanRequest& span : options_.spans)
    tracks_names_ |= FieldReader::may_need_names(span.key);
}

bool SummaryAnalyser::declare(const trace::EventType& event) {
  seen_.resize(std::max(seen_.size(), event.index + 1));
  Seen& seen = seen_[event.index] = {.name = event.name, .shown = !event.auxiliary};
  seen.period_is_time = event.name.starts_with("sched:sched_stat_");
  // perf samples every hit of a tracepoint unless told otherwise, and its text leaves the period
  // out.
  if (event.tracepoint && !seen.period_is_time) seen.usual_period = 1;
  add_span_uses(event, seen);
  seen.has_uses = !seen.spans.empty();
  if (!seen.shown) return seen.has_uses;
  for (const trace::Field& field : event.fields) {
    if (!field.name.starts_with("common_")) field_names_.insert(field.name);
  }
  for (std::size_t i = 0; i < options_.fields.size(); ++i) {
    if (const auto reader = FieldReader::find(event, options_.fields[i])) {
      seen.fields.push_back(
          {i, *reader, FieldCounter(numbers_of(options_.fields[i], *reader), seen.period_is_time)});
      seen.has_uses = true;
    }
  }
  return seen.has_uses;
}

void SummaryAnalyser::take(const trace::Record& record) {
  if (record.kind != trace::Record::Kind::sample) [[unlikely]] {
    if (tracks_names_) names_.take(record);
    if (record.kind != trace::Record::Kind::lost && record.kind != trace::Record::Kind::resumed)
      return;
    for (SpanPairer& pairer : pairers_) pairer.forget_open();
    return;
  }
  Seen& seen = seen_[record.event->index];
  if (seen.has_uses) use_sample(seen, record);
  if (!seen.shown) return;
  ++seen.samples;
  if (record.time_ns != 0) {
    first_ns_ = std::min(first_ns_, record.time_ns);
    last_ns_ = std::max(last_ns_, record.time_ns);
  }
  if (record.cpu >= 0) {
    if (static_cast<std::size_t>(record.cpu) >= by_cpu_.size()) by_cpu_.resize(record.cpu + 1);
    ++by_cpu_[record.cpu];
  }
}

void SummaryAnalyser::use_sample(Seen& seen, const trace::Record& sample) {
  const std::optional<std::uint64_t> period = sample.period ? sample.period : seen.usual_period;
  seen.skips_hits = seen.skips_hits || (period > 1U && !seen.period_is_time);
  for (FieldUse& use : seen.fields) use.counter.add(use.reader.read(sample, names_), period);
  for (const SpanUse& use : seen.spans) {
    trace::FieldValue key = use.key ? use.key->read(sample, names_) : trace::FieldValue();
    // Each CPU's idle task is a thread of its own, though all have the id 0.
    if (sample.tid == 0 && options_.spans[use.request].key.empty()) {
      key = {trace::FieldValue::Kind::address, static_cast<std::uint64_t>(sample.cpu)};
    }
    SpanPairer& pairer = pairers_[use.request];
    use.starts ? pairer.start(key, sample, use.may_nest) : pairer.end(key, sample);
  }
}

void SummaryAnalyser::require_all_found() const {
  for (std::size_t i = 0; i < options_.fields.size(); ++i) {
    const bool found = std::ranges::any_of(seen_, [&](const Seen& seen) {
      return std::ranges::count(seen.fields, i, &FieldUse::request) > 0;
    });
    if (found || field_names_.contains(options_.fields[i])) continue;
    throw Error(fmt::format("--trace-by: no event has a field {}: {}", quote(options_.fields[i]),
                            hint(options_.fields[i], {field_names_.begin(), field_names_.end()})));
  }
  for (std::size_t i = 0; i < options_.spans.size(); ++i) {
    require_span_event(i, true);
    require_span_event(i, false);
  }
}

void SummaryAnalyser::require_span_event(std::size_t request, bool starts) const {
  const SpanRequest& span = options_.spans[request];
  std::vector<std::string> names;
  for (const Seen& seen : seen_) {
    if (seen.shown) names.push_back(seen.name);
    for (const SpanUse& use : seen.spans) {
      if (use.request != request || use.starts != starts) continue;
      if (use.key) return;
      throw Error(
          fmt::format("--trace-span: {} has no field {}", quote(seen.name), quote(span.key)));
    }
  }
  const std::string& wanted = starts ? span.start : span.end;
  throw Error(fmt::format("--trace-span: the trace has no event {}: {}", quote(wanted),
                          hint(wanted, names)));
}

SampledEvents SummaryAnalyser::events_so_far(const trace::TraceFacts& facts) const {
  const std::uint64_t first_ns = std::min(first_ns_, last_ns_);
  const auto window =
      facts.window.value_or(trace::TraceFacts::Window{first_ns, last_ns_, last_ns_ - first_ns});
  SampledEvents all{window.start_ns, window.end_ns, window.enabled_ns};
  if (facts.hides_times) all = {.timed = false};
  if (!facts.hides_loss) all.lost = facts.lost;
  for (std::size_t index = 0; index < seen_.size(); ++index) {
    const Seen& seen = seen_[index];
    if (!seen.shown) continue;
    const auto known =
        index < facts.events.size() ? facts.events[index] : trace::TraceFacts::Event();
    all.events.push_back({known, seen.name, seen.samples});
    all.samples += seen.samples;
  }
  return all;
}

SampledEvents SummaryAnalyser::next_interval(const trace::TraceFacts& facts) {
  SampledEvents gain = events_so_far(facts);
  const SampledEvents before = std::exchange(at_last_interval_, gain);
  gain.start_ns = std::max(gain.start_ns, before.end_ns);
  gain.window_ns -= before.window_ns;
  gain.samples -= before.samples;
  subtract(gain.lost, before.lost);
  for (std::size_t i = 0; i < before.events.size(); ++i) {
    gain.events[i].samples -= before.events[i].samples;
    subtract(gain.events[i].count, before.events[i].count);
    subtract(gain.events[i].lost, before.events[i].lost);
    gain.events[i].enabled_ns -= std::min(gain.events[i].enabled_ns, before.events[i].enabled_ns);
    gain.events[i].running_ns -= std::min(gain.events[i].running_ns, before.events[i].running_ns);
  }
  sort_by_samples(gain.events);
  for (std::size_t i = 0; i < pairers_.size(); ++i) {
    const SpanPairer::Recent recent = pairers_[i].next_interval();
    const SpanRequest& span = options_.spans[i];
    gain.spans.push_back({span.start, span.end, span.key, recent.pairs, recent.unpaired_starts,
                          ends_everywhere_[i] ? 0 : recent.unpaired_ends, ends_everywhere_[i],
                          is_span_sampled(i, facts), pairers_[i].still_open()});
  }
  if (intervals_.size() < kMostIntervals) {
    intervals_.push_back(gain);
  } else {
    ++intervals_omitted_;
  }
  return gain;
}

CpuActivity SummaryAnalyser::cpu_activity() const {
  std::vector<CpuActivity::Cpu> cpus;
  for (std::size_t cpu = 0; cpu < by_cpu_.size(); ++cpu) {
    if (by_cpu_[cpu] > 0) cpus.push_back({static_cast<int>(cpu), by_cpu_[cpu]});
  }
  if (cpus.empty()) return {};
  std::ranges::sort(cpus, [](const auto& a, const auto& b) {
    return std::tie(b.samples, a.cpu) < std::tie(a.samples, b.cpu);
  });
  const std::size_t observed = cpus.size();
  const std::uint64_t middle_two = cpus[observed / 2].samples + cpus[(observed - 1) / 2].samples;
  cpus.resize(std::min(observed, kTopCpus));
  return {observed, static_cast<double>(middle_two) / 2, std::move(cpus)};
}

void SummaryAnalyser::add_fields(TraceSummary& summary, Diagnostics& diagnostics) const {
  Names without_periods;
  for (std::size_t request = 0; request < options_.fields.size(); ++request) {
    std::vector<FieldProfile> profiles;
    for (const Seen& seen : seen_) {
      for (const FieldUse& use : seen.fields) {
        if (use.request != request || seen.samples == 0) continue;
        profiles.push_back(use.counter.profile());
        profiles.back().event = seen.name;
        profiles.back().field = options_.fields[request];
        if (profiles.back().weights == FieldProfile::Weights::unknown)
          without_periods.push_back(seen.name);
      }
    }
    std::ranges::sort(profiles, [](const auto& a, const auto& b) {
      return std::tie(b.total.samples, a.event) < std::tie(a.total.samples, b.event);
    });
    const auto kept = report::first_of(profiles, kMostFieldProfiles);
    summary.fields_omitted += profiles.size() - kept.size();
    summary.fields.insert(summary.fields.end(), kept.begin(), kept.end());
  }
  if (!without_periods.empty()) diagnostics.push_back(kPeriodsUnknown(without_periods));
}

TraceSummary SummaryAnalyser::summary(const trace::TraceFacts& facts,
                                      Diagnostics& diagnostics) const {
  if (facts.hides_times && !options_.spans.empty()) {
    throw Error("--trace-span needs samples with times, and there are none");
  }
  TraceSummary summary{.live = facts.window.has_value(),
                       .truncated = facts.truncated,
                       .total = events_so_far(facts),
                       .cpus = cpu_activity(),
                       .intervals = intervals_,
                       .intervals_omitted = intervals_omitted_};
  sort_by_samples(summary.total.events);
  add_fields(summary, diagnostics);
  for (std::size_t i = 0; i < pairers_.size(); ++i)
    summary.spans.push_back(span_profile(i, facts, diagnostics));
  return summary;
}

}  // namespace forge_stat::analysis
