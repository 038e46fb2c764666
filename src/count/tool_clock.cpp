#include "count/tool_clock.hpp"

#include <utility>

#include "base/clock.hpp"

namespace forge_stat::count {

void ToolClock::read_source() {
  source_.read(latest_);
  const std::uint64_t now = source_.needs_polling ? monotonic_ns() : 0;
  for (std::size_t location = 0; location < tracks_.size(); ++location) {
    Track& track = tracks_[location];
    Reading<kernel::Usage>& latest = latest_[location];
    if (latest.gone() && !std::exchange(track.gone, true))
      track.seen.unseen_ns += now - track.seen_at;
    if (track.gone) latest = track.seen;
    if (latest) {
      track.seen = *latest;
      track.seen_at = now;
    } else if (!track.spoiled) {
      totals_[location] = latest;
    }
  }
}

void ToolClock::start() {
  read_source();
  for (std::size_t location = 0; location < tracks_.size(); ++location) {
    Track& track = tracks_[location];
    track.spoiled = !totals_[location];
    track.base = track.seen;
    track.accumulated = track.measured;
  }
  running_ = true;
}

void ToolClock::stop() {
  update();
  running_ = false;
}

void ToolClock::update() {
  if (!running_) return;
  read_source();
  for (std::size_t location = 0; location < tracks_.size(); ++location) {
    Track& track = tracks_[location];
    if (track.spoiled || !latest_[location]) continue;
    track.measured = track.accumulated;
    track.measured += track.seen.since(track.base);
    track.total += track.measured.divided().since(track.total);  // The larger of the two.
    totals_[location] = track.total;
  }
}

}  // namespace forge_stat::count
