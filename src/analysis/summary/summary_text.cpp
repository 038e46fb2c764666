#include <algorithm>

#include "analysis/summary/trace_summary.hpp"
#include "analysis/task_label.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/text_table.hpp"

namespace forge_stat::analysis {
namespace {

using report::duration_text;

constexpr std::size_t kEventLines = 20;
constexpr std::size_t kBarWidth = 30;

std::string rate_text(std::uint64_t samples, std::uint64_t window_ns) {
  const auto rate = rate_of(samples, window_ns);
  if (!rate) return "-";
  return *rate > 0 && *rate < 0.995 ? fmt::format("{:.2g}", *rate) : fmt::format("{:.1f}", *rate);
}

std::vector<std::string> event_cells(const SampledEvent& event, std::uint64_t window_ns) {
  if (!event.unsupported.empty()) return {"<not supported>", "-", "-", "-"};
  std::string count = event.count ? std::to_string(*event.count) : "<not counted>";
  if (event.count && !event.unit.empty()) count += " " + event.unit;
  return {std::to_string(event.samples), rate_text(event.samples, window_ns),
          event.lost ? std::to_string(*event.lost) : "?", count};
}

// Names are in quotes, so that a script looking for a row of the counts does not find these.
std::string events_text(const SampledEvents& window, bool live, std::string_view margin) {
  std::vector<std::string> headings{"samples", "samples/sec", "lost", "total count", "<event", ""};
  if (!live) std::erase(headings, "total count");
  report::TextTable table(std::move(headings));
  const bool cut = window.events.size() > kEventLines;
  std::size_t shown = 0;
  std::size_t others = 0;
  std::uint64_t their_samples = 0;
  for (const SampledEvent& event : window.events) {
    const bool makes_the_cut =
        event.troubled() ? shown < 2 * kEventLines : shown < kEventLines && event.samples > 0;
    if (cut && !makes_the_cut) {
      ++others;
      their_samples += event.samples;
      continue;
    }
    std::vector<std::string> cells = event_cells(event, window.window_ns);
    if (!live) cells.pop_back();
    cells.push_back(live ? "'" + event.name + "'" : event.name);
    const EventCount times{.enabled_ns = event.enabled_ns, .running_ns = event.running_ns};
    if (!times.ran_throughout())
      cells.push_back(fmt::format("({}%)", report::running_percent_cell(times)));
    table.add(std::move(cells));
    ++shown;
  }
  if (others == 0) return table.text(margin);
  return fmt::format("{}{}... and {} more events, with {} samples\n", table.text(margin), margin,
                     others, their_samples);
}

std::string cpus_text(const TraceSummary& summary) {
  const CpuActivity& cpus = summary.cpus;
  const std::uint64_t window_ns = summary.total.window_ns;
  if (cpus.observed < 2) return "";
  report::TextTable table({"samples", "samples/sec", "<cpu"});
  for (const auto& [cpu, samples] : cpus.top) {
    table.add({std::to_string(samples), rate_text(samples, window_ns), std::to_string(cpu)});
  }
  return fmt::format(
      "\n Samples by CPU, not weighted by their periods: the busiest of {} CPUs has {:.2f} times "
      "the "
      "median\n\n{}{}",
      cpus.observed, static_cast<double>(cpus.top.front().samples) / cpus.median_samples,
      table.text(), report::more_line(cpus.observed, cpus.top.size(), "CPUs"));
}

using Weights = FieldProfile::Weights;

// Empty if a column of weights would say nothing.
std::string weight_heading(const FieldProfile& profile) {
  if (profile.weights == Weights::periods) return "events";
  return profile.weights == Weights::time ? "ns" : "";
}

std::string histogram_text(const FieldProfile& profile) {
  if (!profile.quantiles) return "";
  const auto& [min, p50, p90, p99, max, exact] = *profile.quantiles;
  const bool weighted = profile.weights == Weights::periods;
  const auto height = weighted ? &Share::weight : &Share::samples;
  WideNumber tallest = 1;
  for (const Share& bar : profile.histogram) tallest = std::max<WideNumber>(tallest, bar.*height);
  report::TextTable table({"from", "to", weighted ? "events" : "samples", "<"});
  for (const FieldProfile::Bar& bar : profile.histogram) {
    const WideNumber width = (WideNumber{bar.*height} * kBarWidth + tallest - 1) / tallest;
    table.add({fmt::format("{}", bar.from), fmt::format("{}", bar.to), std::to_string(bar.*height),
               std::string(static_cast<std::size_t>(width), '#')});
  }
  const char* caveat = exact ? "" : " (quantiles within 1%)";
  if (weighted) caveat = " (estimated from the samples)";
  if (profile.weights == Weights::unknown && !exact) caveat = " (of the samples only)";
  return fmt::format("\n   min {}, p50 {}, p90 {}, p99 {}, max {}{}\n{}", min, p50, p90, p99, max,
                     caveat, min == max ? "" : "\n" + table.text());
}

std::string field_text(const FieldProfile& profile) {
  const std::string unit = weight_heading(profile);
  const auto size = unit.empty() ? &Share::samples : &Share::weight;
  const auto amount = [&](const Share& share) {
    return fmt::format(
        "{} samples{}", share.samples,
        unit.empty() ? "" : fmt::format(" that stand for {} {}", share.weight, unit));
  };
  const auto cells = [&](std::vector<std::string> all) {
    if (unit.empty()) all.erase(all.begin() + 1);
    return all;
  };
  const bool estimated = profile.weights == Weights::periods;
  report::TextTable table(cells({"samples", unit, "share", "<" + profile.field}));
  for (const FieldProfile::Value& value : profile.top) {
    table.add(cells({std::to_string(value.samples), std::to_string(value.weight),
                     report::percent_text(value.*size, profile.total.*size), value.text}));
  }
  std::string text = fmt::format("\n {} of {}, {} {}\n\n{}", quote(profile.field),
                                 quote(profile.event), estimated ? "estimated from" : "in",
                                 amount(profile.total), profile.top.empty() ? "" : table.text());
  if (profile.rest().samples > 0)
    text += fmt::format("   ... and other values, in {}\n", amount(profile.rest()));
  if (profile.undercount.samples > 0) {
    text +=
        fmt::format("   There were too many values to keep: each may have had up to {} more {}\n",
                    profile.undercount.*size, unit.empty() ? "samples" : unit);
  }
  return text + histogram_text(profile);
}

std::vector<std::string> span_cells(const SpanProfile& span) {
  const Latencies& pairs = span.pairs;
  return {std::to_string(pairs.count),
          std::to_string(span.unpaired_starts + span.unpaired_ends),
          duration_text(pairs.if_any(pairs.total_ns)),
          duration_text(pairs.p50_ns),
          duration_text(pairs.p99_ns),
          duration_text(pairs.max_ns)};
}

std::string span_text(const SpanProfile& span) {
  report::TextTable table({"pairs", "unpaired", "total", "p50", "p99", "max"});
  table.add(span_cells(span));
  return fmt::format("\n From {} to {}, paired by {}{}\n\n{}", quote(span.start), quote(span.end),
                     span.key.empty() ? "thread" : quote(span.key),
                     span.ends_everywhere ? ", with the ends from every task on the machine" : "",
                     span.sampled ? table.text() : "   <not supported>\n");
}

}  // namespace

std::string summary_text(const TraceSummary& summary) {
  const SampledEvents& total = summary.total;
  const std::string window =
      fmt::format("in {} s {}", report::seconds_cell(total.window_ns),
                  summary.live ? "of sampling" : "from the first sample to the last");
  std::string text = fmt::format(
      " Trace summary: {}{}, {}{}\n", plural(total.samples, "sample"),
      total.lost ? fmt::format(" and {} lost", *total.lost) : "",
      total.timed ? window : "without times",
      summary.truncated ? (summary.live ? " (the recording is truncated)" : " (truncated)") : "");
  text += coverage_line(summary.coverage) + '\n';
  text += events_text(total, summary.live, "   ") + cpus_text(summary);
  for (const FieldProfile& profile : summary.fields) text += field_text(profile);
  if (summary.fields_omitted > 0) {
    text +=
        fmt::format("\n ... and the fields of {} less frequent events\n", summary.fields_omitted);
  }
  for (const SpanProfile& span : summary.spans) text += span_text(span);
  return text + '\n';
}

std::string interval_summary_text(const SampledEvents& interval, std::uint64_t time_ns) {
  const std::string margin = interval_margin(time_ns);
  report::TextTable spans({"pairs", "unpaired", "open", "total", "p50", "p99", "max", "<span"});
  for (const SpanProfile& span : interval.spans) {
    if (!span.sampled) continue;
    std::vector<std::string> cells = span_cells(span);
    cells.insert(cells.begin() + 2, std::to_string(span.open));
    cells.push_back(quote(span.start) + " to " + quote(span.end));
    spans.add(std::move(cells));
  }
  return events_text(interval, true, margin) + (spans.empty() ? "" : spans.text(margin));
}

}  // namespace forge_stat::analysis
