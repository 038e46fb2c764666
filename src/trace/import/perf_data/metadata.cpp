#include "trace/import/perf_data/metadata.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/format.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t> kFormatsMissing{
    "formats_missing", Severity::note,
    "tracepoints whose format is not in the file, so that their fields are unknown: {}"};

constexpr std::size_t kMaxRecordedNameBytes = 1024;
constexpr std::size_t kMaxRecordedFormats = 65536;

std::string_view bounded_name(std::string_view bytes) {
  return before_nul(bytes.substr(0, kMaxRecordedNameBytes));
}

std::string_view feature_string(ByteCursor& cursor) {
  return bounded_name(cursor.bytes(cursor.u32()));
}

}  // namespace

std::string default_event_name(const perf_event_attr& attr) {
  static constexpr const char* kHardware[] = {"cycles",
                                              "instructions",
                                              "cache-references",
                                              "cache-misses",
                                              "branches",
                                              "branch-misses",
                                              "bus-cycles",
                                              "stalled-cycles-frontend",
                                              "stalled-cycles-backend",
                                              "ref-cycles"};
  static constexpr const char* kSoftware[] = {
      "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
      "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
      "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
  if (attr.type == PERF_TYPE_TRACEPOINT) return fmt::format("tracepoint {}", attr.config);
  std::string name;
  if (attr.type == PERF_TYPE_HARDWARE && attr.config < std::size(kHardware)) {
    name = kHardware[attr.config];
  } else if (attr.type == PERF_TYPE_SOFTWARE && attr.config < std::size(kSoftware)) {
    name = kSoftware[attr.config];
  } else if (attr.type == PERF_TYPE_RAW) {
    name = fmt::format("r{:x}", attr.config);
  } else {
    name = fmt::format("type {} config {:#x}", attr.type, attr.config);
  }
  if (attr.exclude_kernel != attr.exclude_user) name += attr.exclude_kernel != 0 ? ":u" : ":k";
  return name;
}

bool PerfMetadata::uses_feature(std::uint64_t feature) {
  return feature == PerfFeature::tracing_data || feature == PerfFeature::os_release ||
         feature == PerfFeature::cpu_count || feature == PerfFeature::cpu_description ||
         feature == PerfFeature::event_descriptions || feature == PerfFeature::architecture;
}

void PerfMetadata::check_tracing_data_size(std::uint64_t size) {
  if (size > kMaxBytes)
    throw Error(fmt::format("the tracing data is over {} MiB", kMaxBytes >> 20));
}

void PerfMetadata::add_event(std::string_view attr, std::string_view ids) {
  const std::size_t count = ids.size() / sizeof(std::uint64_t);
  ids_ += count;
  if (pending_.size() == RecordStream::kMaxEvents || ids_ > RecordStream::kMaxIds) {
    throw Error(fmt::format("there are more than {} events or {} ids", RecordStream::kMaxEvents,
                            RecordStream::kMaxIds));
  }
  if (attr.size() < PERF_ATTR_SIZE_VER0) throw Error("an event's attr is too short");
  PendingEvent& event = pending_.emplace_back();
  std::memcpy(&event.attr, attr.data(), std::min(attr.size(), sizeof(event.attr)));
  if (count == 0) return;
  event.ids.resize(count);
  std::memcpy(event.ids.data(), ids.data(), count * sizeof(std::uint64_t));
  pending_by_id_[event.ids.front()] = pending_.size() - 1;
}

void PerfMetadata::add_feature(std::uint64_t feature, std::string_view bytes) {
  // The description of the machine is optional, so damage to it is not an error.
  ByteCursor cursor(bytes);
  if (feature == PerfFeature::os_release) machine_.kernel = feature_string(cursor);
  if (feature == PerfFeature::architecture) architecture_ = feature_string(cursor);
  if (feature == PerfFeature::cpu_description) machine_.cpu = feature_string(cursor);
  if (feature == PerfFeature::cpu_count) {
    cursor.u32();  // Configured, then online.
    machine_.cpus = cursor.u32();
  }
  if (feature == PerfFeature::tracing_data) read_tracing_data(bytes);
  if (feature == PerfFeature::event_descriptions) read_event_descriptions(bytes);
}

void PerfMetadata::update_event(std::string_view body) {
  constexpr std::uint64_t kName = 2;
  ByteCursor cursor(body);
  const std::uint64_t what = cursor.u64();
  PendingEvent* event = pending_event(cursor.u64());
  if (what == kName && event != nullptr) event->name = bounded_name(cursor.rest());
}

PerfMetadata::PendingEvent* PerfMetadata::pending_event(std::uint64_t id) {
  const auto found = pending_by_id_.find(id);
  return found != pending_by_id_.end() ? &pending_[found->second] : nullptr;
}

void PerfMetadata::read_event_descriptions(std::string_view bytes) {
  ByteCursor cursor(bytes);
  const std::uint32_t count = cursor.u32();
  const std::uint32_t attr_size = cursor.u32();
  for (std::uint32_t i = 0; i < count && cursor.ok(); ++i) {
    cursor.bytes(attr_size);
    const std::uint32_t id_count = cursor.u32();
    const std::string_view name = feature_string(cursor);
    ByteCursor ids(cursor.array(id_count, sizeof(std::uint64_t)));
    PendingEvent* event = id_count > 0 ? pending_event(ids.u64()) : nullptr;
    if (event == nullptr && count == pending_.size()) event = &pending_[i];
    if (event != nullptr) event->name = name;
  }
  if (!cursor.ok()) throw Error("the list of event names is damaged");
}

void PerfMetadata::read_tracing_data(std::string_view bytes) {
  ByteCursor cursor(bytes);
  if (cursor.bytes(10) != "\027\010\104tracing") throw Error("the tracing data is damaged");
  cursor.c_string();  // The version.
  cursor.bytes(6);    // Byte order, and the sizes of a long and a page.
  for (int i = 0; i < 2; ++i) {
    cursor.c_string();  // header_page, header_event
    cursor.bytes(cursor.u64());
  }
  formats_.clear();
  const auto read_system = [&](std::string_view system) {
    for (std::uint32_t left = cursor.u32(); left > 0 && cursor.ok(); --left) {
      const std::string_view text = cursor.bytes(cursor.u64());
      const std::optional<FormatHeading> heading = format_heading(text);
      if (!heading) continue;
      if (formats_.size() == kMaxRecordedFormats) {
        throw Error(fmt::format("there are more than {} formats", kMaxRecordedFormats));
      }
      formats_[heading->id] = {fmt::format("{}:{}", system, bounded_name(heading->name)),
                               std::string(text)};
    }
  };
  read_system("ftrace");
  for (std::uint32_t left = cursor.u32(); left > 0 && cursor.ok(); --left) {
    read_system(bounded_name(cursor.c_string()));
  }
  if (!cursor.ok()) throw Error("the tracing data is damaged");
}

EventType PerfMetadata::describe(const PendingEvent& event) {
  EventType type{.name = event.name, .tracepoint = event.attr.type == PERF_TYPE_TRACEPOINT};
  type.auxiliary =
      event.attr.type == PERF_TYPE_SOFTWARE && event.attr.config == PERF_COUNT_SW_DUMMY;
  const auto format = type.tracepoint ? formats_.find(event.attr.config) : formats_.end();
  if (format != formats_.end()) {
    parsed_bytes_ += format->second.text.size();
    if (parsed_bytes_ > kMaxBytes) {
      throw Error(fmt::format("the formats in use take more than {} MiB", kMaxBytes >> 20));
    }
    parse_format(format->second.text, type);
    if (type.name.empty()) type.name = format->second.name;
  } else if (type.tracepoint) {
    ++without_format_;
  }
  if (type.name.empty()) type.name = default_event_name(event.attr);
  return type;
}

void PerfMetadata::declare_events(RecordStream& stream) {
  for (const PendingEvent& event : pending_)
    stream.add_event(event.attr, event.ids, describe(event));
  pending_.clear();
  pending_by_id_.clear();
}

void PerfMetadata::report(TraceFacts& facts) const {
  facts.machine = machine_;
  facts.architecture = architecture_;
  if (without_format_ > 0) facts.diagnostics.push_back(kFormatsMissing(without_format_));
}

}  // namespace forge_stat::trace
