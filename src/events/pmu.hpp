#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/roots.hpp"
#include "events/event.hpp"

namespace forge_stat::events {

inline constexpr std::string_view kNoCorePmu = "this machine exposes no PMU for its CPU cores";

// A file in a PMU's events folder, with the .unit, .scale and .snapshot files beside it, or else an
// event of a vendor's table.
struct PmuAlias {
  std::string name;
  std::string terms;  // "event=0x3c,umask=0x01"
  std::string unit;
  double scale = 1.0;
  bool snapshot = false;
  tables::AllowedCounters counters;
  std::optional<tables::Place> place;  // In the table.
};

// A file in a PMU's format folder: where a term's value goes.
struct PmuFormat {
  unsigned word = 0;       // 0 for config, 1 for config1, and so on.
  std::uint64_t bits = 0;  // The value's bits fill these from the lowest up.

  // Reads "config:0-7,32-35".
  static std::optional<PmuFormat> parse(std::string_view text);
};

// A folder in /sys/bus/event_source/devices. Aliases and formats are read on demand, and only
// under names that the folder lists, so that no typed name becomes a path.
class Pmu {
 public:
  std::string name;
  std::string path;
  std::uint32_t type = 0;
  PmuKind kind = PmuKind::other;
  CpuSet cpus;  // For hybrid_core and uncore. Empty when none of its CPUs is online.

  [[nodiscard]] bool is_core() const { return is_core_pmu(kind); }
  [[nodiscard]] bool is_offline() const { return is_bound_to_cpus(kind) && cpus.empty(); }

  // The name without "uncore_" and without the number of the unit: "imc" for uncore_imc_1.
  [[nodiscard]] std::string_view family() const;

  [[nodiscard]] const std::vector<std::string>& alias_names() const;
  [[nodiscard]] const std::vector<std::string>& format_names() const;

  // Which model of a device it is. Most PMUs do not say.
  [[nodiscard]] const std::string& identifier() const;

  // These throw Error for a file that is there but makes no sense. Aliases ignore case.
  [[nodiscard]] std::optional<PmuAlias> alias(std::string_view wanted) const;
  [[nodiscard]] std::optional<PmuFormat> format(std::string_view wanted) const;

 private:
  mutable std::optional<std::vector<std::string>> alias_names_;
  mutable std::optional<std::vector<std::string>> format_names_;
  mutable std::optional<std::string> identifier_;
  // A metric group asks for the same few files once for each of its many events.
  mutable std::vector<PmuAlias> aliases_read_;
  mutable std::vector<std::pair<std::string, PmuFormat>> formats_read_;
};

// The machine's PMUs, scanned on first need. Pointers stay valid for as long as this does.
class Pmus {
 public:
  explicit Pmus(const Roots& roots);

  // Sorted by name.
  const std::vector<Pmu>& all();
  std::vector<const Pmu*> cores();

  // Costs one system call on most machines, where cores() would scan.
  bool is_hybrid();

  // The PMU called `pattern`, or else all of that family, or else all that match it as a glob.
  std::vector<const Pmu*> matching(std::string_view pattern);

  const Pmu* with_type(std::uint32_t type);

 private:
  std::string folder_;
  std::string online_path_;
  std::optional<bool> hybrid_;
  std::optional<std::vector<Pmu>> all_;
};

}  // namespace forge_stat::events
