#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/record_stream.hpp"

namespace forge_stat::trace {

// For an event that its file does not name.
std::string default_event_name(const perf_event_attr& attr);

// Gathers what a perf.data says about its events and its machine. The pieces come in any order, so
// events are pending until declare_events(). Damage throws Error, and the caller adds the offset.
class PerfMetadata {
 public:
  // The limit on one section, and on all the formats in use together.
  static constexpr std::uint64_t kMaxBytes = std::uint64_t{64} << 20;

  static bool uses_feature(std::uint64_t feature);
  static void check_tracing_data_size(std::uint64_t size);

  // The attr may be longer or shorter than ours.
  void add_event(std::string_view attr, std::string_view ids);
  void add_feature(std::uint64_t feature, std::string_view bytes);
  void update_event(std::string_view body);

  [[nodiscard]] bool has_pending_events() const { return !pending_.empty(); }
  [[nodiscard]] bool has_formats() const { return !formats_.empty(); }
  void declare_events(RecordStream& stream);

  void report(TraceFacts& facts) const;

 private:
  struct PendingEvent {
    perf_event_attr attr{};
    std::vector<std::uint64_t> ids;
    std::string name;
  };
  struct Format {
    std::string name;
    std::string text;
  };

  void read_tracing_data(std::string_view bytes);
  void read_event_descriptions(std::string_view bytes);
  PendingEvent* pending_event(std::uint64_t id);
  EventType describe(const PendingEvent& event);

  std::vector<PendingEvent> pending_;
  std::map<std::uint64_t, std::size_t> pending_by_id_;  // By the first of its ids.
  std::map<std::uint64_t, Format> formats_;
  MachineInfo machine_;
  std::string architecture_;
  std::size_t ids_ = 0;
  std::uint64_t parsed_bytes_ = 0;
  std::size_t without_format_ = 0;
};

}  // namespace forge_stat::trace
