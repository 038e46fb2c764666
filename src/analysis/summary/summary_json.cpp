#include "analysis/summary/trace_summary.hpp"

#include "analysis/analyser_set.hpp"
#include "analysis/spikes.hpp"
#include "base/escape.hpp"
#include "report/json.hpp"

namespace forge_stat::analysis {
namespace {

constexpr std::size_t kEventsInTotal = 64;
constexpr std::size_t kEventsInInterval = 8;

Json sampled_event_json(const SampledEvent& event, std::uint64_t window_ns) {
  const bool sampled = event.unsupported.empty();
  Json object{{"event", event.name},
              {"status", sampled ? "sampled" : "not_supported"},
              {"samples", sampled ? Json(event.samples) : Json()},
              {"count", event.count},
              {"lost", sampled ? Json(event.lost) : Json()},
              {"per_sec", sampled ? Json(rate_of(event.samples, window_ns)) : Json()}};
  if (!event.unit.empty()) object["unit"] = event.unit;
  if (event.running_ns < event.enabled_ns) {
    object["enabled_ns"] = event.enabled_ns;
    object["running_ns"] = event.running_ns;
  }
  if (!sampled) object["reason"] = event.unsupported;
  return object;
}

// The tail is cut, but not the events in it that were lost or unsupported.
Json window_json(const SampledEvents& window, std::size_t most_events) {
  Json events = Json::array();
  for (const SampledEvent& event : window.events) {
    if (events.size() < most_events || event.troubled())
      events.push_back(sampled_event_json(event, window.window_ns));
  }
  const auto time = [&](std::uint64_t ns) { return window.timed ? Json(ns) : Json(); };
  return {{"window", Json::object({{"start_ns", time(window.start_ns)},
                                   {"end_ns", time(window.end_ns)},
                                   {"duration_ns", time(window.window_ns)}})},
          {"samples", window.samples},
          {"lost", window.lost},
          {"per_sec", rate_of(window.samples, window.window_ns)},
          {"events", events},
          {"events_omitted", window.events.size() - events.size()}};
}

Json cpu_activity_json(const CpuActivity& cpus, std::uint64_t window_ns) {
  const auto per_sample = rate_of(1, window_ns);
  const bool any = cpus.observed > 0;
  const std::uint64_t most = any ? cpus.top.front().samples : 0;
  const auto cpu_json = [&](const CpuActivity::Cpu& cpu) -> Json {
    return {
        {"cpu", cpu.cpu}, {"samples", cpu.samples}, {"per_sec", rate_of(cpu.samples, window_ns)}};
  };
  return {{"observed", cpus.observed},
          {"median_per_sec", any && per_sample ? Json(cpus.median_samples * *per_sample) : Json()},
          {"max_per_sec", any ? Json(rate_of(most, window_ns)) : Json()},
          {"max_to_median", any ? Json(static_cast<double>(most) / cpus.median_samples) : Json()},
          {"top", report::json_array(cpus.top, cpu_json)}};
}

Json wide_json(WideNumber number) {
  return number < 0 ? Json(static_cast<std::int64_t>(number))
                    : Json(static_cast<std::uint64_t>(number));
}

Json quantiles_json(const FieldProfile::Quantiles& quantiles) {
  return Json::object({{"min", wide_json(quantiles.min)},
                       {"p50", wide_json(quantiles.p50)},
                       {"p90", wide_json(quantiles.p90)},
                       {"p99", wide_json(quantiles.p99)},
                       {"max", wide_json(quantiles.max)},
                       {"exact", quantiles.exact}});
}

Json field_json(const FieldProfile& profile) {
  const auto weight = [&](const Share& share) {
    return profile.weights == FieldProfile::Weights::unknown ? Json() : Json(share.weight);
  };
  const auto value_json = [&](const FieldProfile::Value& value) {
    Json object{{"value", value.number ? wide_json(*value.number) : Json(value.text)},
                {"samples", value.samples},
                {"weight", weight(value)}};
    if (profile.addresses) object["hex"] = value.text;
    return object;
  };
  const auto bar_json = [&](const FieldProfile::Bar& bar) -> Json {
    return {{"from", wide_json(bar.from)},
            {"to", wide_json(bar.to)},
            {"samples", bar.samples},
            {"weight", weight(bar)}};
  };
  return {{"event", profile.event},
          {"field", profile.field},
          {"samples", profile.total.samples},
          {"weight", weight(profile.total)},
          {"top", report::json_array(profile.top, value_json)},
          {"other_samples", profile.rest().samples},
          {"other_weight", weight(profile.rest())},
          {"max_undercount", profile.undercount.samples},
          {"max_weight_undercount", weight(profile.undercount)},
          {"quantiles", profile.quantiles ? quantiles_json(*profile.quantiles) : Json()},
          {"histogram", report::json_array(profile.histogram, bar_json)}};
}

Json span_json(const SpanProfile& span) {
  const auto sampled = [&](std::uint64_t number) { return span.sampled ? Json(number) : Json(); };
  return Json::object(
      {{"start", span.start},
       {"end", span.end},
       {"key", report::text_or_null(span.key)},
       {"pairs", sampled(span.pairs.count)},
       {"unpaired", sampled(span.unpaired_starts + span.unpaired_ends)},
       {"unpaired_starts", sampled(span.unpaired_starts)},
       {"unpaired_ends", span.ends_everywhere ? Json() : sampled(span.unpaired_ends)},
       {"ends_from_all_tasks", span.ends_everywhere},
       {"total_ns", sampled(span.pairs.total_ns)},
       {"p50_ns", span.pairs.p50_ns},
       {"p99_ns", span.pairs.p99_ns},
       {"max_ns", span.pairs.max_ns}});
}

Json interval_json(const SampledEvents& interval) {
  Json object = window_json(interval, kEventsInInterval);
  for (const SpanProfile& span : interval.spans) {
    Json& added = object["spans"].emplace_back(span_json(span));
    added["open"] = span.sampled ? Json(span.open) : Json();
  }
  return object;
}

struct SummaryInterval : SampledEvents {
  std::uint64_t time_ns = 0;
  static std::string text(const SummaryInterval& it) {
    return interval_summary_text(it, it.time_ns);
  }
};

Json summary_json(const TraceSummary& summary) {
  Json object{{"window", nullptr},
              {"window_kind", summary.live ? "enabled" : "first_to_last_sample"},
              {"truncated", summary.truncated},
              {"covers", coverage_json(summary.coverage)}};
  object.update(window_json(summary.total, kEventsInTotal));
  object["cpus"] = cpu_activity_json(summary.cpus, summary.total.window_ns);
  object["fields"] = report::json_array(summary.fields, field_json);
  object["fields_omitted"] = summary.fields_omitted;
  object["spans"] = report::json_array(summary.spans, span_json);
  for (const SampledEvents& interval : summary.intervals)
    object["intervals"].push_back(interval_json(interval));
  if (!summary.intervals.empty()) object["intervals_omitted"] = summary.intervals_omitted;
  return object;
}

}  // namespace

SectionPtr summary_interval_section(SampledEvents interval, std::uint64_t time_ns) {
  std::vector<Extreme> extremes;
  for (const SpanProfile& span : interval.spans) {
    if (!span.sampled || !span.pairs.max_ns) continue;
    extremes.push_back(
        {"the span from " + quote(span.start) + " to " + quote(span.end), *span.pairs.max_ns});
  }
  return std::make_shared<IntervalSection>(
      report::make_section<SummaryInterval::text, interval_json>(
          kSummaryKey, SummaryInterval{std::move(interval), time_ns}),
      std::move(extremes));
}

SectionPtr summary_section(TraceSummary report) {
  return report::make_section<summary_text, summary_json>(kSummaryKey, std::move(report));
}

}  // namespace forge_stat::analysis
