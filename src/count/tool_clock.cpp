#include "count/tool_clock.hpp"

namespace forge_stat::count {

void ToolClock::start() {
  source_.read(latest_);
  base_ = latest_;
  accumulated_ = totals_;
  running_ = true;
}

void ToolClock::stop() {
  update();
  running_ = false;
}

void ToolClock::update() {
  if (!running_) return;
  source_.read(latest_);
  for (std::size_t location = 0; location < totals_.size(); ++location) {
    kernel::Usage total = accumulated_[location];
    total += latest_[location].since(base_[location]);
    totals_[location] += total.since(totals_[location]);  // The larger of the two.
  }
}

}  // namespace forge_stat::count
