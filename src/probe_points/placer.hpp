#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "events/probe_points.hpp"
#include "probe_points/registry.hpp"

namespace forge_stat::probe_points {

// The probe points of this process. While it exists, every Resolver uses it.
class Placer final : public events::ProbePoints {
 public:
  // The kernel takes up to a tenth of a second to release each.
  static constexpr std::size_t kMostPoints = 256;

  Placer() { events::active_probe_points = this; }
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;
  ~Placer() override { events::active_probe_points = nullptr; }

  std::vector<events::PlacedProbePoint> place(const events::ProbePointName& name,
                                              events::Tracefs& tracefs) override;
  void clear_up(events::Tracefs& tracefs) override;
  [[nodiscard]] bool owns(std::uint64_t tracepoint_id) const override;
  void check_files() const override;
  [[nodiscard]] Diagnostics diagnose() const override;

  // Once all events are closed. Returns a message if any had to stay.
  std::optional<std::string> remove_all();

 private:
  struct Point {
    events::PlacedProbePoint placed;
    std::string file;     // Empty for the kernel.
    std::string version;  // Of that file, when it was read.
    bool breaks_exceptions = false;
    bool counts_jumps = false;
    bool may_miss_returns = false;
  };

  void place_in_kernel(const events::ProbePointName& name, events::Tracefs& tracefs, Point& point);
  // Returns the errno if the kernel rejects the places. Other obstacles become `point`'s problem.
  int add(const events::ProbePointName& name, std::span<const std::string> places,
          events::Tracefs& tracefs, events::PlacedProbePoint& point);

  std::map<std::string, Point> points_;  // By name, so that -e and --trace share a tracepoint.
  std::optional<Registry> uprobes_;
  std::optional<Registry> kprobes_;
  std::string tracefs_;  // Set once it has been cleared up.
};

}  // namespace forge_stat::probe_points
