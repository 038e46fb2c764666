#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "trace/byte_cursor.hpp"
#include "trace/import/ftrace/ftrace_feed.hpp"
#include "trace/import/trace_dat/page_source.hpp"

namespace forge_stat::trace {

// Walks through the events in one CPU's pages, which are those of the kernel's ring buffer.
class DatCpuEvents {
 public:
  static constexpr std::size_t kCommonBytes = 8;  // Every event starts with its id and its task's.

  DatCpuEvents(DatReading& reading, const DatDescription::Buffer& buffer,
               const DatDescription::Cpu& cpu)
      : reading_(reading), cpu_(cpu), pages_(reading, buffer, cpu) {}

  // Moves to the next event, or returns false at the end. Call take_gap() after either.
  bool next() {
    if (rest_.size() >= sizeof(std::uint32_t)) [[likely]] {
      const auto header = load_bytes<std::uint32_t>(rest_.data());
      const std::size_t size = std::size_t{header & kTypeMask} * 4;
      if (size >= kCommonBytes && size <= kMostShortBytes && size + 4 <= rest_.size()) [[likely]] {
        time_ += header >> kTypeBits;
        payload_ = {rest_.data() + 4, size};
        rest_.remove_prefix(size + 4);
        ++events_;
        return true;
      }
    }
    return next_of_any_kind();
  }

  [[nodiscard]] std::int32_t cpu() const { return cpu_.number; }
  [[nodiscard]] std::uint64_t time() const { return time_; }  // In the units of the clock.
  [[nodiscard]] std::string_view payload() const { return payload_; }

  // Whether events are missing between the previous one and this one, or the end.
  bool take_gap() { return std::exchange(gap_, false); }

  // Call it after the last event. Whether the kernel handed over more events than the file holds,
  // though no page says that any are missing. A snapshot by gpuvis keeps only the newest in this
  // way.
  [[nodiscard]] bool lacks_oldest() const { return events_ < cpu_.read && !had_gap_; }

  void report_loss(FtraceFeed& feed) const;

 private:
  // An entry starts with a type, and the time since the one before. Types 1 to 28 are the number of
  // words in an event.
  static constexpr unsigned kTypeBits = 5;
  static constexpr std::uint32_t kTypeMask = (1U << kTypeBits) - 1;
  static constexpr std::size_t kMostShortBytes = 112;
  enum class Type : std::uint8_t { long_event = 0, padding = 29, time_step = 30, time = 31 };

  bool next_of_any_kind();
  bool take_entry();
  void start_page(std::string_view page);
  void abandon_page();

  DatReading& reading_;
  const DatDescription::Cpu& cpu_;
  DatPageSource pages_;
  std::string_view rest_;  // Of the page.
  std::string_view payload_;
  std::uint64_t time_ = 0;
  bool page_cut_ = false;
  bool gap_ = false;
  bool had_gap_ = false;
  std::uint64_t events_ = 0;
  std::uint64_t overwritten_ = 0;
  bool overwritten_uncounted_ = false;
};

}  // namespace forge_stat::trace
