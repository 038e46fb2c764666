#include "cli/trace_flags.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::uint64_t kLargestRingBytes = std::uint64_t{1} << 30;

// Plain bytes, or K, M or G, each with an optional B and in either case.
std::optional<std::uint64_t> parse_size(std::string_view typed) {
  std::string text = lower(typed);
  if (text.ends_with('b')) text.pop_back();
  const std::size_t unit = text.empty() ? std::string::npos : std::string("kmg").find(text.back());
  const std::size_t shift = unit == std::string::npos ? 0 : 10 * (unit + 1);
  if (shift != 0) text.pop_back();
  const auto number = parse_unsigned(text);
  if (!number || *number > std::uint64_t{INT64_MAX} >> shift) return std::nullopt;
  return *number << shift;
}

std::size_t ring_pages(const FlagUse& use) {
  const std::uint64_t page = page_bytes();
  const std::uint64_t pages =
      parse_unsigned(use.value).value_or((parse_size(use.value).value_or(0) + page - 1) / page);
  if (pages == 0 || pages > kLargestRingBytes / page) {
    throw use.invalid("a number of pages, or a size such as 16M, up to 1G");
  }
  return std::bit_ceil(pages);
}

}  // namespace

FlagSection trace_flags(StatOptions& options) {
  TraceOptions& trace = options.trace;
  const auto add_events = [&](const FlagUse& use) {
    trace.arguments.push_back({.text = std::string(use.value)});
    trace.counted_arguments_before = options.events.arguments.size();
  };
  const auto set_cap = [&](const FlagUse& use) {
    trace.capture.record_cap = parse_size(use.value).value_or(0);
    if (trace.capture.record_cap == 0) throw use.invalid("a size such as 500000, 64K, 256M or 2G");
    trace.cap_given = true;
  };
  std::vector<Flag> flags = report_flags(trace.reports);
  flags.insert(
      flags.begin(),
      {"trace", 0, "EVENTS", "sample these, and sum them up after the counts", add_events, kOurs});
  flags.push_back({"mmap-pages", 'm', "PAGES", "the size of each CPU's ring, in pages or as 16M",
                   [&](const FlagUse& use) { trace.capture.ring_pages = ring_pages(use); }, kOurs});
  flags.push_back({"record", 0, "FILE", "also keep the samples in a perf.data file",
                   [&](const FlagUse& use) { trace.capture.record = use.value; }, kOurs});
  flags.push_back(
      {"max-trace-size", 0, "SIZE", "the most that this file may hold (256M)", set_cap, kOurs});
  return {"Tracing", std::move(flags)};
}

}  // namespace forge_stat::impl
