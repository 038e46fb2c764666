#include "trace/import/trace_dat/cpu_events.hpp"

#include <algorithm>

namespace forge_stat::trace {

bool DatCpuEvents::next_of_any_kind() {
  while (true) {
    while (!rest_.empty()) {
      if (!take_entry()) continue;
      had_gap_ = had_gap_ || gap_;
      ++events_;
      return true;
    }
    const std::string_view page = pages_.next(gap_);
    if (page.empty()) break;
    start_page(page);
  }
  had_gap_ = had_gap_ || gap_;
  // A buffer that may not overwrite discards what comes once it is full, and marks no page.
  gap_ = gap_ || cpu_.discarded > 0;
  return false;
}

// Returns whether the entry was an event.
bool DatCpuEvents::take_entry() {
  constexpr unsigned kDeltaBits = 32 - kTypeBits;
  constexpr std::uint64_t kTimeTopBits = ~std::uint64_t{0} << (32 + kDeltaBits);
  ByteCursor cursor(rest_);
  const std::uint32_t header = cursor.u32();
  const auto type = static_cast<Type>(header & kTypeMask);
  const std::uint64_t delta = header >> kTypeBits;
  if (type == Type::padding && delta == 0) {
    rest_ = {};
    return false;
  }
  const bool is_event = type < Type::padding;
  if (type == Type::time_step || type == Type::time) {
    const std::uint64_t value = (std::uint64_t{cursor.u32()} << kDeltaBits) + delta;
    time_ = value + (type == Type::time ? time_ & kTimeTopBits : time_);
  } else {
    // A length counts its own word. Padding with a time is an event that a filter took back.
    const bool has_length = type == Type::long_event || type == Type::padding;
    const std::uint64_t words =
        has_length ? (std::uint64_t{cursor.u32()} + 3) / 4 - 1 : header & kTypeMask;
    payload_ = cursor.array(words, 4);
    time_ += delta;
  }
  if (!cursor.ok() || (is_event && payload_.size() < kCommonBytes)) {
    abandon_page();
    return false;
  }
  rest_ = cursor.rest();
  return is_event;
}

void DatCpuEvents::start_page(std::string_view page) {
  constexpr std::uint32_t kFollowsLoss = 1U << 31;
  constexpr std::uint32_t kCountsLoss = 1U << 30;  // The count follows the events.
  const DatDescription& description = reading_.description;
  page_cut_ = page.size() < pages_.page_bytes();
  if (page.size() < description.page_header_bytes) return abandon_page();
  time_ = load_bytes<std::uint64_t>(page.data());
  const auto commit = load_bytes<std::uint32_t>(page.data() + sizeof(time_));
  const std::size_t size = commit & ~(kFollowsLoss | kCountsLoss);
  page.remove_prefix(description.page_header_bytes);
  if (size > page.size() && !page_cut_) return abandon_page();
  if (size > page.size()) reading_.cut_short = true;
  rest_ = page.substr(0, size);
  if ((commit & kFollowsLoss) == 0) return;
  gap_ = true;
  ByteCursor after(page.substr(rest_.size()));
  const std::uint64_t count = description.long_bytes == 4 ? after.u32() : after.u64();
  if ((commit & kCountsLoss) != 0 && after.ok()) {
    overwritten_ += std::min(count, UINT64_MAX - overwritten_);
  } else {
    overwritten_uncounted_ = true;
  }
}

void DatCpuEvents::abandon_page() {
  rest_ = {};
  gap_ = true;
  if (page_cut_) {
    reading_.cut_short = true;
  } else {
    ++reading_.damaged_parts;
  }
}

// A full page has no room for the count, but the statistics have the total.
void DatCpuEvents::report_loss(FtraceFeed& feed) const {
  const bool has_total = overwritten_uncounted_ && cpu_.overwritten > overwritten_;
  feed.add_lost(has_total ? cpu_.overwritten : overwritten_);
  feed.add_lost(cpu_.discarded);
  if ((overwritten_uncounted_ && !has_total) || lacks_oldest()) feed.add_uncounted_loss();
}

}  // namespace forge_stat::trace
