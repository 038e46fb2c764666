#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "count/usage_source.hpp"

namespace forge_stat::count {

// Sums how much a source's totals grow between start() and stop(), as a kernel counter does.
class ToolClock {
 public:
  ToolClock(UsageSource source, std::size_t locations)
      : source_(std::move(source)), latest_(locations), tracks_(locations), totals_(locations) {}

  void start();
  void stop();
  // Reads the source, if running. Totals never go down.
  void update();

  // A failure at start() or stop() spoils the total for good, and any other until the next reading.
  [[nodiscard]] std::span<const Reading<kernel::Usage>> totals() const { return totals_; }
  [[nodiscard]] bool needs_polling() const { return source_.needs_polling; }

 private:
  // One thread or CPU.
  struct Track {
    kernel::Usage seen;  // The source's last total, which stands in once the task is gone.
    std::uint64_t seen_at = 0;
    bool gone = false;
    kernel::Usage base;         // The source's total at the last start().
    kernel::Usage accumulated;  // What was measured before the last start().
    kernel::Usage measured;     // The same until now. Only the ticks within the windows divide it.
    kernel::Usage total;
    bool spoiled = false;
  };

  void read_source();

  UsageSource source_;
  bool running_ = false;
  std::vector<Reading<kernel::Usage>> latest_;
  std::vector<Track> tracks_;
  std::vector<Reading<kernel::Usage>> totals_;
};

}  // namespace forge_stat::count
