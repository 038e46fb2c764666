#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/tracefs.hpp"
#include "result/diagnostic.hpp"

// A probe point is a function or a USDT marker that the user names as an event. It has nothing to
// do with attach::probe(), which tries events out.
namespace forge_stat::events {

// uprobe:FILE:FUNCTION, usdt:FILE:PROVIDER:NAME or kprobe:FUNCTION. The views are into the text.
struct ProbePointName {
  enum class Kind : std::uint8_t { function, marker, kernel };

  Kind kind = Kind::function;
  bool on_return = false;
  std::string_view prefix;  // "uretprobe:"
  std::string_view file;
  std::string_view target;  // FUNCTION or PROVIDER:NAME. Empty if it is missing.

  // Nothing if the text has no such prefix.
  static std::optional<ProbePointName> parse(std::string_view text);

  // The end of `target`, if that is modifiers. A function may be called `keep`, or `queue::keep`.
  [[nodiscard]] std::string_view modifiers() const;
};

struct PlacedProbePoint {
  std::string target;  // As typed, or what a glob matched.
  Tracepoint tracepoint;
  std::string problem;  // Why this machine or this user cannot have it, and the remedy.
  bool refused = false;
};

// The tracepoints of each run's probe points are in a system whose name starts with this.
inline constexpr std::string_view kProbePointSystem = "forge_stat_";

// Turns probe points into tracepoints. Only the command has one, because it takes a module to read
// ELF files, and somebody must remove the tracepoints in the end.
class ProbePoints {
 public:
  virtual ~ProbePoints() = default;

  // Throws EventTextError for a name that is wrong.
  virtual std::vector<PlacedProbePoint> place(const ProbePointName& name, Tracefs& tracefs) = 0;
  // Removes what runs that were killed have left.
  virtual void clear_up(Tracefs& tracefs) = 0;
  [[nodiscard]] virtual bool owns(std::uint64_t tracepoint_id) const = 0;

  // Before a run. Throws Error if a file has changed, since its offsets are then wrong.
  virtual void check_files() const = 0;
  // After a run.
  [[nodiscard]] virtual Diagnostics diagnose() const = 0;
};

inline constinit ProbePoints* active_probe_points = nullptr;

}  // namespace forge_stat::events
