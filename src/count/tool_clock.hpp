#pragma once

#include <span>
#include <vector>

#include "count/usage_source.hpp"

namespace forge_stat::count {

// Sums how much a source's totals grow between start() and stop(), as a kernel counter does.
class ToolClock {
 public:
  ToolClock(UsageSource source, std::size_t locations)
      : source_(std::move(source)),
        latest_(locations),
        base_(locations),
        accumulated_(locations),
        totals_(locations) {}

  void start();
  void stop();

  // Reads the source, if running. Totals never go down.
  void update();
  [[nodiscard]] std::span<const kernel::Usage> totals() const { return totals_; }

  [[nodiscard]] bool needs_polling() const { return source_.needs_polling; }

 private:
  UsageSource source_;
  bool running_ = false;
  std::vector<kernel::Usage> latest_;       // The source's own totals.
  std::vector<kernel::Usage> base_;         // Its totals at the last start().
  std::vector<kernel::Usage> accumulated_;  // What was measured before the last start().
  std::vector<kernel::Usage> totals_;
};

}  // namespace forge_stat::count
