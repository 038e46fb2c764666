#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::size_t kEventsInTotal = 64;
constexpr std::size_t kEventsInInterval = 8;

Json sampled_event_json(const SampledEvent& event, std::uint64_t window_ns) {
  const bool sampled = event.unsupported.empty();
  std::vector<Json::Member> members{
      {"event", event.name},
      {"status", sampled ? "sampled" : "not_supported"},
      {"samples", sampled ? Json(event.samples) : Json()},
      {"count", event.count},
      {"lost", sampled ? Json(event.lost) : Json()},
      {"per_sec", sampled ? Json(rate_of(event.samples, window_ns)) : Json()}};
  if (!event.unit.empty()) members.push_back({"unit", event.unit});
  if (event.running_ns < event.enabled_ns) {
    members.push_back({"enabled_ns", event.enabled_ns});
    members.push_back({"running_ns", event.running_ns});
  }
  if (!sampled) members.push_back({"reason", event.unsupported});
  return Json::object(members);
}

// The tail is cut, but not the events in it that were lost or unsupported.
std::vector<Json::Member> window_members(const SampledEvents& window, std::size_t most_events) {
  std::vector<Json> events;
  for (const SampledEvent& event : window.events) {
    const bool troubled = !event.unsupported.empty() || event.lost > 0U;
    if (events.size() < most_events || troubled)
      events.push_back(sampled_event_json(event, window.window_ns));
  }
  return {{"window", Json::object({{"start_ns", window.start_ns},
                                   {"end_ns", window.end_ns},
                                   {"duration_ns", window.window_ns}})},
          {"samples", window.samples},
          {"lost", window.lost},
          {"per_sec", rate_of(window.samples, window.window_ns)},
          {"events", Json::array(events)},
          {"events_omitted", window.events.size() - events.size()}};
}

Json cpu_activity_json(const CpuActivity& cpus, std::uint64_t window_ns) {
  const auto per_sample = rate_of(1, window_ns);
  const bool any = cpus.observed > 0;
  const std::uint64_t most = any ? cpus.top.front().samples : 0;
  return Json::object(
      {{"observed", cpus.observed},
       {"median_per_sec", any && per_sample ? Json(cpus.median_samples * *per_sample) : Json()},
       {"max_per_sec", any ? Json(rate_of(most, window_ns)) : Json()},
       {"max_to_median", any ? Json(static_cast<double>(most) / cpus.median_samples) : Json()},
       {"top", Json::array(cpus.top, [&](const CpuActivity::Cpu& cpu) {
          return Json::object({{"cpu", cpu.cpu},
                               {"samples", cpu.samples},
                               {"per_sec", rate_of(cpu.samples, window_ns)}});
        })}});
}

Json quantiles_json(const FieldProfile::Quantiles& quantiles) {
  return Json::object({{"min", quantiles.min},
                       {"p50", quantiles.p50},
                       {"p90", quantiles.p90},
                       {"p99", quantiles.p99},
                       {"max", quantiles.max},
                       {"exact", quantiles.exact}});
}

Json field_json(const FieldProfile& profile) {
  std::uint64_t rest = profile.samples;
  const Json top = Json::array(profile.top, [&](const FieldProfile::Value& value) {
    rest -= value.samples;
    return Json::object({{"value", value.is_number ? Json::raw(value.text) : Json(value.text)},
                         {"samples", value.samples}});
  });
  return Json::object(
      {{"event", profile.event},
       {"field", profile.field},
       {"samples", profile.samples},
       {"top", top},
       {"other_samples", rest},
       {"max_undercount", profile.undercount},
       {"quantiles", profile.quantiles ? quantiles_json(*profile.quantiles) : Json()},
       {"histogram", Json::array(profile.histogram, [](const FieldProfile::Bar& bar) {
          return Json::object({{"from", bar.from}, {"to", bar.to}, {"samples", bar.samples}});
        })}});
}

Json span_json(const SpanProfile& span) {
  const auto known = [&](std::uint64_t ns) { return span.pairs.count > 0 ? Json(ns) : Json(); };
  const auto sampled = [&](std::uint64_t number) { return span.sampled ? Json(number) : Json(); };
  return Json::object({{"start", span.start},
                       {"end", span.end},
                       {"key", span.key.empty() ? Json() : Json(span.key)},
                       {"pairs", sampled(span.pairs.count)},
                       {"unpaired", sampled(span.unpaired)},
                       {"total_ns", sampled(span.pairs.total_ns)},
                       {"p50_ns", known(span.pairs.p50_ns)},
                       {"p99_ns", known(span.pairs.p99_ns)},
                       {"max_ns", known(span.pairs.max_ns)}});
}

}  // namespace

Json trace_json(const TraceSummary& summary) {
  std::vector<Json::Member> members = window_members(summary.total, kEventsInTotal);
  members.insert(members.begin() + 1,
                 {{"window_kind", summary.live ? "enabled" : "first_to_last_sample"},
                  {"truncated", summary.truncated}});
  members.push_back({"cpus", cpu_activity_json(summary.cpus, summary.total.window_ns)});
  members.push_back({"fields", Json::array(summary.fields, field_json)});
  members.push_back({"fields_omitted", summary.fields_omitted});
  members.push_back({"spans", Json::array(summary.spans, span_json)});
  if (!summary.intervals.empty()) {
    members.push_back(
        {"intervals", Json::array(summary.intervals, [](const SampledEvents& interval) {
           return Json::object(window_members(interval, kEventsInInterval));
         })});
    members.push_back({"intervals_omitted", summary.intervals_omitted});
  }
  return Json::object(members);
}

}  // namespace forge_stat::impl
