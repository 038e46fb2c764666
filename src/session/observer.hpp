#pragma once

#include <string>
#include <string_view>

#include "session/instrument.hpp"

namespace forge_stat::session {

// Hears what a session has found while it still runs. Sessions themselves print nothing.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  virtual void on_start() {}
  virtual void on_interval(const Interval& /*interval*/) {}
  // `share` is from 0 to 1, or negative when it is not known.
  virtual void on_progress(double /*share*/, std::string_view /*detail*/) {}
  // The measurements are complete. Files, which may be slow to write, and the comparison follow.
  virtual void on_measured(const Result& /*result*/) {}

  // The counts as a table, for a file that shows them beside its own data.
  [[nodiscard]] virtual std::string counts_text(const Result& /*result*/) const { return ""; }
  // While it holds output that a slow reader has not taken, the descriptor to wait on, or else -1.
  [[nodiscard]] virtual int stalled_fd() const { return -1; }
  virtual void on_writable() {}
  // True once further results would go nowhere.
  [[nodiscard]] virtual bool failed() const { return false; }
};

}  // namespace forge_stat::session
