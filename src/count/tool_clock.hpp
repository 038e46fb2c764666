#pragma once

#include <memory>
#include <span>
#include <vector>

#include "count/usage_source.hpp"

namespace forge_stat::impl {

// Adds up what a source gains while the window is open, as a kernel counter does.
class ToolClock {
 public:
  ToolClock(std::unique_ptr<UsageSource> source, std::size_t spots)
      : source_(std::move(source)), latest_(spots), base_(spots), banked_(spots), shown_(spots) {}

  void start();
  void stop();

  // Consults the source if the window is open. Totals never go down.
  void update();
  [[nodiscard]] std::span<const Usage> totals() const { return shown_; }

  [[nodiscard]] bool needs_polling() const { return source_->needs_polling(); }

 private:
  std::unique_ptr<UsageSource> source_;
  bool running_ = false;
  std::vector<Usage> latest_;  // The source's own totals.
  std::vector<Usage> base_;    // Those, when the window last opened.
  std::vector<Usage> banked_;  // The gains of earlier windows.
  std::vector<Usage> shown_;
};

}  // namespace forge_stat::impl
