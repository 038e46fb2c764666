#include "capture/perf_features.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "capture/perf_bytes.hpp"
#include "capture/ring.hpp"
#include "kernel/topology.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::capture {
namespace {

std::uint32_t size32(std::size_t size) { return static_cast<std::uint32_t>(size); }

template <typename Size>
std::string sized(std::string_view content) {
  return bytes_of(static_cast<Size>(content.size())).append(content);
}

std::string feature_text(std::string_view text) { return sized<std::uint32_t>(padded_text(text)); }

// Empty if no event is a tracepoint.
std::string tracing_data(const std::string& tracefs, std::span<const RecordedEvent> events) {
  std::map<std::string, std::set<std::string_view>> systems;
  bool points_at_text = false;
  for (const RecordedEvent& event : events) {
    const std::string& name = event.sampler->event.tracepoint;
    const std::string& format = event.sampler->format;
    if (format.empty()) continue;
    systems[name.substr(0, name.find(':'))].insert(format);
    points_at_text = points_at_text || (!name.starts_with("syscalls:") &&
                                        format.find("field:const char *") != std::string::npos);
  }
  if (systems.empty()) return "";

  const auto file = [&](const std::string& name) { return read_file(tracefs + name).value_or(""); };
  std::string bytes = std::string("\x17\x08\x44tracing0.6") + '\0';
  bytes += bytes_of(std::uint8_t{std::endian::native == std::endian::big},
                    std::uint8_t{sizeof(long)}, size32(page_bytes()));
  for (const std::string header : {"header_page", "header_event"}) {
    bytes += header + '\0' + sized<std::uint64_t>(file("/events/" + header));
  }
  const std::uint32_t ftrace_formats = 0;
  bytes += bytes_of(ftrace_formats, size32(systems.size()));
  for (const auto& [system, formats] : systems) {
    bytes += system + '\0' + bytes_of(size32(formats.size()));
    for (const std::string_view format : formats) bytes += sized<std::uint64_t>(format);
  }
  const std::string_view symbols;
  const std::string_view saved_names;
  return bytes + sized<std::uint32_t>(symbols) +
         sized<std::uint32_t>(points_at_text ? file("/printk_formats") : "") +
         sized<std::uint64_t>(saved_names);
}

std::string event_names(std::span<const RecordedEvent> events) {
  std::string bytes = bytes_of(size32(events.size()), kRecordedAttrBytes);
  for (const RecordedEvent& event : events) {
    bytes += recorded_attr(event) + bytes_of(size32(event.ids.size()));
    bytes += feature_text(event.sampler->event.name);
    for (const std::uint64_t id : event.ids) bytes += bytes_of(id);
  }
  return bytes;
}

std::string command_line(const Roots& roots) {
  const std::string line = read_file(roots.procfs + "/self/cmdline").value_or("");
  auto arguments = split(line, '\0');
  if (!arguments.empty()) arguments.pop_back();
  std::string bytes = bytes_of(size32(arguments.size()));
  for (const std::string_view argument : arguments) bytes += feature_text(argument);
  return bytes;
}

}  // namespace

std::string recorded_attr(const RecordedEvent& event) {
  perf_event_attr attr = event.sampler->event.encodings.front().attr;
  attr.size = kRecordedAttrBytes;
  std::string bytes = bytes_of(attr);
  bytes.resize(kRecordedAttrBytes);
  return bytes;
}

PerfFeatures describe_recording(const Roots& roots, const SamplingPlan& plan,
                                std::span<const RecordedEvent> events) {
  utsname system{};
  uname(&system);
  const auto possible = std::max<long>(sysconf(_SC_NPROCESSORS_CONF), plan.online.end()[-1] + 1);
  const std::uint64_t memory_kib = sysconf(_SC_PHYS_PAGES) * page_bytes() >> 10;
  PerfFeatures features{
      {trace::PerfFeature::host_name, feature_text(system.nodename)},
      {trace::PerfFeature::os_release, feature_text(system.release)},
      {trace::PerfFeature::version, feature_text("forge-stat " FORGE_STAT_VERSION)},
      {trace::PerfFeature::architecture, feature_text(system.machine)},
      {trace::PerfFeature::cpu_count, bytes_of(size32(possible), size32(plan.online.size()))},
      {trace::PerfFeature::cpu_description, feature_text(kernel::cpu_model(roots))},
      {trace::PerfFeature::memory, bytes_of(memory_kib)},
      {trace::PerfFeature::command_line, command_line(roots)},
      {trace::PerfFeature::event_descriptions, event_names(events)}};
  std::string formats = tracing_data(plan.tracefs, events);
  if (!formats.empty()) features[trace::PerfFeature::tracing_data] = std::move(formats);
  return features;
}

}  // namespace forge_stat::capture
