#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "trace/facts.hpp"
#include "trace/record.hpp"

namespace forge_stat::trace {

// perf has no record for pausing and resuming. --record writes a PERF_RECORD_LOST_SAMPLES with a
// count of 0 and one of these in `misc`, which perf ignores. Released files depend on the values.
inline constexpr std::uint16_t kPausedMark = 1U << 13;
inline constexpr std::uint16_t kResumedMark = 1U << 14;

// Turns the kernel's records, from a ring or a file, into Records for a sink, in order of time if
// the sink needs that.
class RecordStream {
 public:
  static constexpr std::size_t kMaxEvents = 16384;
  static constexpr std::size_t kMaxIds = std::size_t{1} << 22;

  explicit RecordStream(Sink& sink);
  ~RecordStream();

  // Lets another thread call the sink while records are pushed, once the trace proves long. The
  // caller must then leave the sink alone until flush().
  void allow_second_thread();

  // Declares the event to the sink, and returns the index that it gave it: 0, then 1... `ids` are
  // those of PERF_EVENT_IOC_ID. Several events must all keep their id in the same place in their
  // records, which PERF_SAMPLE_IDENTIFIER ensures. Throws Error otherwise, or past the limits.
  std::size_t add_event(const perf_event_attr& attr, std::span<const std::uint64_t> ids,
                        EventType type);
  void add_ids(std::size_t event, std::span<const std::uint64_t> ids);

  [[nodiscard]] bool takes_mappings() const;
  void add_build_ids(std::string_view entries);  // See MappingRecords.

  // Takes the kernel's records at the start of `bytes`, which need no alignment and may be
  // overwritten afterwards. Returns how many bytes it took: it stops before a record that is not
  // whole, has an impossible size, or is one of perf's own (type 64 and above).
  std::size_t push(std::string_view bytes);

  // Call this after each pass over all the rings. Records pushed before the previous call can no
  // longer be overtaken by earlier ones, so they are delivered.
  void finish_round();

  // For a reader that has no rounds, but knows that nothing earlier than `time_ns` is to come.
  void deliver_until(std::uint64_t time_ns);
  // The time of the last record that was held back, or 0.
  [[nodiscard]] std::uint64_t last_time() const;

  // Delivers everything that is held back. More may be pushed afterwards.
  void flush();

  [[nodiscard]] std::size_t events() const;
  [[nodiscard]] std::uint64_t samples(std::size_t event) const;  // Pushed so far.
  [[nodiscard]] std::uint64_t lost() const;  // According to the records, each counted once.

  // Sets the total and each event's `lost`, and adds a diagnostic if anything was lost.
  void report_loss(TraceFacts& facts) const;

  // Adds diagnostics for skipped records, throttling, records delivered out of order, and members
  // of a group that were only read. Sets `hides_times`.
  void report_flaws(TraceFacts& facts) const;

 private:
  class Decoder;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace forge_stat::trace
