#include "count/tool_clock.hpp"

namespace forge_stat::impl {

void ToolClock::start() {
  source_->read(latest_);
  base_ = latest_;
  banked_ = shown_;
  running_ = true;
}

void ToolClock::stop() {
  update();
  running_ = false;
}

void ToolClock::update() {
  if (!running_) return;
  source_->read(latest_);
  for (std::size_t spot = 0; spot < shown_.size(); ++spot) {
    Usage total = banked_[spot];
    total += latest_[spot].since(base_[spot]);
    shown_[spot] += total.since(shown_[spot]);
  }
}

}  // namespace forge_stat::impl
