#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "session/observer.hpp"

namespace forge_stat::cli {

// One line on stderr that is rewritten as long work goes on, and erased at the end. It shows only
// on a terminal, and only once the work has taken long enough to wonder about.
class ProgressLine final : public session::RunObserver {
 public:
  explicit ProgressLine(bool wanted, std::uint64_t patience_ns = 300 * kMillisecond);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() override { erase(); }

  // The time left follows from `share`.
  void on_progress(double share, std::string_view detail) override;
  void erase();

 private:
  void show(std::string line);

  bool on_terminal_;
  std::size_t shown_ = 0;  // The length of the line.
  std::uint64_t started_ns_;
  std::uint64_t due_ns_;
};

}  // namespace forge_stat::cli
